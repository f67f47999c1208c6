//! The order in which a channel starts its waiting work, and when it is looked at again.

use flashlane_base::store::ones;
use flashlane_base::{Fault, NEVER};
use flashlane_nand::Suspend;

use super::state::Executor;
use crate::events::Event;
use crate::late_binding::{LateBinding, Urgency};

impl Executor {
    /// Starts all that can start, once everything else of this instant has happened.
    #[inline(always)]
    pub fn dispatch<B: LateBinding>(&mut self, binding: &mut B) -> Result<(), Fault> {
        loop {
            while binding.has_urgency_changes()
                && let Some(plane) = binding.pop_urgency_change()
            {
                let die = self.array.layout().of_plane(plane).die;
                self.set_urgency(die, binding.urgency(die));
            }
            if self.dirty | self.fresh_channels == 0 {
                return Ok(());
            }
            if self.reads_overlap {
                self.serve_overlapping(binding)?;
            } else {
                self.serve_channels::<B, false>(binding)?;
            }
        }
    }

    #[inline(never)]
    fn serve_overlapping<B: LateBinding>(&mut self, binding: &mut B) -> Result<(), Fault> {
        self.last_read = None;
        self.serve_channels::<B, true>(binding)
    }

    #[inline(always)]
    fn serve_channels<B: LateBinding, const READS_OVERLAP: bool>(
        &mut self,
        binding: &mut B,
    ) -> Result<(), Fault> {
        let mut touched = std::mem::take(&mut self.dirty);
        let (mut wanted, mut collecting) = (0, 0);
        self.idle &= !touched;
        for number in ones(touched) {
            if READS_OVERLAP && self.commands.suspend != Suspend::Off {
                self.suspend_and_resume(number)?;
            }
            if !self.is_idle(number) {
                if READS_OVERLAP {
                    let channel = &mut self.channels[number];
                    channel.overlap_demand = channel.read_chips | channel.loading_dies;
                }
                continue;
            }
            if self.channels[number].step_chips != 0 {
                self.start_steps(number, Urgency::Urgent, binding)?;
            }
            if READS_OVERLAP {
                self.start_group_reads(number)?;
            } else if self.channels[number].read_chips & self.channels[number].free_chips != 0 {
                self.start_reads(number)?;
            }
            if self.channels[number].sensed_ns <= self.now_ns {
                self.move_data_out(number)?;
            }
            if READS_OVERLAP {
                self.go_on_loading(number)?;
            }
            if self.is_idle(number) {
                let channel = &self.channels[number];
                self.idle |= 1 << number;
                wanted |=
                    u64::from(self.writes.ways_wanted(number) & channel.free_chips != 0) << number;
                collecting |= u64::from(channel.step_chips != 0) << number;
            }
        }
        let passed = touched & self.idle;
        if wanted | collecting | self.fresh_channels != 0 {
            touched |= self.write_pass(wanted, collecting, binding)?;
        }
        if READS_OVERLAP && !self.has_one_shots {
            ones(passed).for_each(|number| self.release_held_reads(number));
        }
        for number in ones(touched) {
            self.plan_wake(number);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn is_idle(&self, channel: u32) -> bool {
        self.array.channel_free_ns(channel) <= self.now_ns
    }

    /// Whether a channel has work that might start, if it were idle.
    #[inline(always)]
    pub(super) fn is_in_demand(&self, number: u32) -> bool {
        let channel = &self.channels[number];
        let chips = channel.read_chips | self.writes.ways_wanted(number);
        chips & channel.free_chips | channel.step_chips | channel.overlap_demand != 0
    }

    /// Makes sure that a channel is looked at again when it can next start something.
    #[inline(always)]
    pub(super) fn plan_wake(&mut self, number: u32) {
        let (now_ns, free_ns) = (self.now_ns, self.array.channel_free_ns(number));
        let held_up = free_ns > now_ns && self.is_in_demand(number);
        let channel = &mut self.channels[number];
        let wanted_ns = if held_up { free_ns } else { channel.sensed_ns.max(free_ns) };
        if wanted_ns != NEVER && (channel.wake_ns <= now_ns || wanted_ns < channel.wake_ns) {
            channel.wake_ns = wanted_ns;
            self.events.post(wanted_ns, Event::Wake { channel: number });
        }
    }
}
