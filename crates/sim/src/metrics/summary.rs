//! The result of a run, field for field as `--json` prints it. A figure that does not exist is `None`.

use flashlane_base::{ratio, spread, weighted_spread};
use flashlane_device::Device;
use flashlane_flash::{Cause, Mix};
use flashlane_ftl::{KINDS, MapSize, Merges};
use flashlane_host::BufferFigures;
use flashlane_workload::Op;
use serde::Serialize;
use serde_json::{Map, Value};

use super::array::ArrayFigures;
use super::arrivals::Arrivals;
use super::by_op::{Latency, Throughput};
use super::detail::erase_histogram;
use super::energy::Energy;
use super::period::Period;
use super::reliability::{Endurance, MediaFigures};
use super::tenants::Tenants;

/// Declares plain groups of figures, each a JSON object.
macro_rules! groups {
    ($($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $kind:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Serialize)]
        pub struct $name { $($(#[$meta])* pub $field: $kind,)* }
    )*};
}

groups! {
    Summary {
        schema: u32,
        device: Value,
        #[serde(flatten)]
        figures: Figures,
        arrivals: Option<Arrivals>,
        ageing: Option<Ageing>,
        lifetime: Option<Lifetime>,
        steady_state: Option<SteadyState>,
        tenants: Option<Tenants>,
        tenant_fairness: Option<f64>,
        /// What policies report, by their names.
        #[serde(skip_serializing_if = "Map::is_empty")]
        policy: Map<String, Value>,
    }
    /// All that is measured over one period.
    Figures {
        requests: Requests,
        duration_s: f64,
        latency_us: Latency,
        iops: Option<f64>,
        throughput_bytes_per_s: Throughput,
        write_amplification: Option<f64>,
        write_amplification_bytes: Option<f64>,
        /// Whether rates or WAF are left out, as the period is too short for them.
        #[serde(skip)]
        is_too_short: bool,
        flash: Flash,
        wait_us: Wait,
        fairness: Fairness,
        operation_mix: OperationMix,
        utilization: Utilization,
        suspensions: Suspensions,
        gc: Collection,
        merges: MergeFigures,
        erase_counts: EraseCounts,
        media: MediaFigures,
        endurance: Endurance,
        energy: Energy,
        mapping_table: MapSize,
        buffer: Option<BufferFigures>,
        array: Option<ArrayFigures>,
        /// The fields that the kinds of FTL declare. Those of other kinds are null.
        #[serde(flatten)]
        ftl: Map<String, Value>,
    }
    Requests {
        total: u64,
        reads: u64,
        writes: u64,
        trims: u64,
        flushes: u64,
        fua_writes: u64,
        wrapped: u64,
        read_bytes: u64,
        write_bytes: u64,
        unwritten_page_reads: u64,
        #[serde(skip)]
        ignored_hints: u64,
    }
    Flash {
        reads: u64,
        programs: u64,
        erases: u64,
        copybacks: u64,
        wasted_pages: u64,
        invalidated_pages: u64,
        programs_by_cause: ProgramsByCause,
    }
    ProgramsByCause { host: u64, collection: u64, merge: u64, wear: u64, map: u64, padding: u64, parity: u64, fold: u64, reclaim: u64, }
    Suspensions { program: u64, erase: u64, }
    Wait { read: Option<f64>, program: Option<f64>, }
    Fairness { read_std: f64, program_std: f64, }
    OperationMix { read: MixShares, program: MixShares, }
    MixShares {
        plain: Option<f64>,
        interleaved: Option<f64>,
        multiplane: Option<f64>,
        both: Option<f64>,
    }
    Utilization { channel: Option<f64>, die: Option<f64>, }
    Collection { collections: u64, moved_pages: u64, planes_collecting: u64, }
    MergeFigures {
        #[serde(flatten)]
        counts: Merges,
        copied_pages: u64,
        longest_us: Option<f64>,
    }
    EraseCounts { mean: f64, std: f64, range: u64, plane_std: f64, }
    /// What it took to reach `initial.state = "aged"`; the amplification is its last half drive-write's,
    /// or that of theory if the state was drawn, which takes no writes.
    Ageing { drive_writes: f64, moved_pages: u64, write_amplification: f64, }
    /// With `wear.erase_limit`.
    Lifetime { worn_out: bool, host_bytes_written: u64, retired_blocks: u64, }
    SteadyState {
        converged: bool,
        reason: String,
        rounds: u64,
        /// The rounds that ran with a clock: all of them, unless the search was fast-forwarded.
        timed_rounds: u64,
        drive_writes: f64,
        /// The first round.
        initial: Box<Figures>,
        /// The erase counts over all rounds.
        erase_counts: EraseCounts,
        curves: Curves,
        wear_curve: WearCurve,
    }
    /// The spread of erase counts as the host writes, so that drives can be compared at one amount.
    #[derive(Default)]
    WearCurve { drive_writes: Vec<f64>, erase_std: Vec<f64>, }
    /// Columns of equal length. A point's write amplification, and its lowest and highest RT-REP,
    /// cover the time since the point before.
    #[derive(Default)]
    Curves {
        time_s: Vec<f64>,
        round: Vec<u64>,
        drive_writes: Vec<f64>,
        rt_sst_us: Vec<Option<f64>>,
        rt_rep_us: Vec<Option<f64>>,
        rt_rep_min_us: Vec<Option<f64>>,
        rt_rep_max_us: Vec<Option<f64>>,
        gc_sst_per_s: Vec<Option<f64>>,
        write_amplification: Vec<Option<f64>>,
    }
}

impl Summary {
    /// The version of this format.
    pub const SCHEMA: u32 = 1;
}

impl Figures {
    pub(crate) fn new(period: &Period, device: &Device) -> Figures {
        let Period { host, flash, ftl, .. } = period;
        let geometry = &device.geometry;
        let [reads, writes, trims] = [Op::Read, Op::Write, Op::Trim].map(|op| host.of(op));
        let all = host.all_latencies();
        let duration_s = period.duration_ns as f64 / 1e9;
        let rated_s = period.rated_ns(device).map(|it| it as f64 / 1e9);
        let per_s = |amount: u64| ratio(amount as f64, rated_s?);
        let busy = |ns: u128, units: u32| {
            ratio(ns as f64, period.busy.elapsed_ns as f64 * f64::from(units))
        };
        let programs_for = |cause: Cause| flash.programs[cause as usize];
        let programmed_units = period.programmed_units(device);
        let programmed_per =
            |unit: u32, written: u64| ratio(programmed_units? * f64::from(unit), written as f64);
        let declared =
            KINDS.iter().flat_map(|kind| kind.statistics).map(|&name| (name, Value::Null));
        Figures {
            requests: Requests {
                total: all.count(),
                reads: reads.latency.count(),
                writes: writes.latency.count(),
                trims: trims.latency.count(),
                flushes: host.of(Op::Flush).latency.count(),
                fua_writes: host.fua_writes,
                wrapped: host.wrapped,
                read_bytes: reads.bytes,
                write_bytes: writes.bytes,
                unwritten_page_reads: host.unwritten_pages,
                ignored_hints: host.ignored_hints,
            },
            duration_s,
            latency_us: Latency {
                all: all.figures(),
                read: reads.latency.figures(),
                write: writes.latency.figures(),
                flush: host.of(Op::Flush).latency.figures(),
            },
            iops: per_s(all.count() - host.of(Op::Flush).latency.count()),
            throughput_bytes_per_s: Throughput {
                read: per_s(reads.bytes),
                write: per_s(writes.bytes),
            },
            write_amplification: programmed_per(1, writes.pages),
            write_amplification_bytes: programmed_per(device.logical_page_bytes(), writes.bytes),
            is_too_short: rated_s.is_none() || writes.pages > 0 && programmed_units.is_none(),
            flash: Flash {
                reads: flash.plane_reads.iter().sum(),
                programs: period.programs(),
                erases: flash.plane_erases.iter().sum(),
                copybacks: flash.copybacks,
                wasted_pages: ftl.wasted_pages,
                invalidated_pages: ftl.invalidated_pages,
                programs_by_cause: ProgramsByCause {
                    host: programs_for(Cause::Host),
                    collection: programs_for(Cause::Gc),
                    merge: programs_for(Cause::Merge),
                    wear: programs_for(Cause::Wear),
                    map: programs_for(Cause::Map),
                    padding: programs_for(Cause::Padding),
                    parity: programs_for(Cause::Parity),
                    fold: programs_for(Cause::Fold),
                    reclaim: programs_for(Cause::Reclaim),
                },
            },
            wait_us: Wait {
                read: ratio(flash.read_wait_ns as f64, flash.host_reads as f64 * 1e3),
                program: ratio(
                    flash.program_wait_ns as f64,
                    programs_for(Cause::Host) as f64 * 1e3,
                ),
            },
            fairness: Fairness {
                read_std: spread(flash.plane_reads.iter().copied()).1,
                program_std: spread(flash.plane_programs.iter().copied()).1,
            },
            operation_mix: OperationMix {
                read: flash.read_mix.into(),
                program: flash.program_mix.into(),
            },
            utilization: Utilization {
                channel: busy(period.busy.channels_ns, geometry.channels),
                die: busy(period.busy.dies_ns, geometry.dies()),
            },
            suspensions: Suspensions {
                program: flash.suspended_programs,
                erase: flash.suspended_erases,
            },
            gc: Collection {
                collections: ftl.collections,
                moved_pages: programs_for(Cause::Gc),
                planes_collecting: period.planes_collecting(),
            },
            merges: MergeFigures {
                counts: ftl.merges,
                copied_pages: programs_for(Cause::Merge),
                longest_us: (ftl.merges.total() > 0).then_some(ftl.merges.longest_ns as f64 / 1e3),
            },
            erase_counts: EraseCounts::new(&flash.block_erases, device),
            media: MediaFigures::new(&flash.media, device),
            endurance: Endurance::new(period, device),
            energy: Energy::new(period, device),
            mapping_table: period.map_size,
            buffer: period.buffer.map(|it| it.figures(period.dirty_pages, period.backlog_pages)),
            array: ArrayFigures::new(period, device),
            ftl: declared
                .chain(period.ftl_statistics.clone())
                .map(|(name, value)| (name.into(), value))
                .collect(),
        }
    }
}

impl EraseCounts {
    pub(crate) fn new(block_erases: &[u32], device: &Device) -> EraseCounts {
        let histogram = erase_histogram(block_erases, device.all_bad_blocks());
        let blocks = (0..).zip(&histogram).map(|(erases, &blocks)| (erases, blocks));
        let (mean, std) = weighted_spread(blocks);
        let fewest = histogram.iter().take_while(|&&blocks| blocks == 0).count();
        let planes = block_erases.chunks(device.geometry.blocks_per_plane as usize);
        let plane_std = spread(planes.map(|blocks| blocks.iter().map(|&it| u64::from(it)).sum())).1;
        EraseCounts { mean, std, range: (histogram.len() - 1 - fewest) as u64, plane_std }
    }
}

impl From<Mix> for MixShares {
    fn from(mix: Mix) -> MixShares {
        let all: u64 = mix.iter().sum();
        let [plain, interleaved, multiplane, both] =
            mix.map(|pages| ratio(pages as f64, all as f64));
        MixShares { plain, interleaved, multiplane, both }
    }
}
