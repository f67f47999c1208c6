//! A zoned drive with a host layer, whose log is a superblock FTL with zones for its superblocks.
//!
//! So the log is described as a drive of its own, and is checked, sized and aged as one.

use flashlane_base::{Diagnostic, Setting};
use flashlane_ftl::{HostLayerOptions, LogShape};

use crate::device::Device;
use crate::schema::{DeviceKey, find_key, keys};

/// The keys and tables that steer the log, and have no effect on a zoned drive without one.
const LOG_KEYS: [&str; 4] =
    ["gc", "initial.ageing", "ftl.superblock.handles", "ftl.superblock.isolation"];
/// Those that the log shares with the drive. All its other keys have their defaults.
const SHARED_KEYS: [&str; 5] = ["geometry", "timing", "ftl.capacity", "buffer.size", "initial"];
/// A refusal names the least `ftl.zoned.host_spare` in steps of one part in this many.
const SPARE_STEPS: u32 = 10_000;

impl Device {
    pub fn has_host_layer(&self) -> bool {
        self.ftl_kind.name == "zoned" && self.host_layer().is_on
    }

    pub(crate) fn host_layer(&self) -> HostLayerOptions {
        *self.ftl.options.get()
    }

    pub(crate) fn host_layer_mut(&mut self) -> &mut HostLayerOptions {
        self.ftl.options.get_mut()
    }

    pub(crate) fn log_shape(&self) -> Option<LogShape> {
        self.has_host_layer().then(|| LogShape::of(&self.spec()))
    }

    /// The zoned drive below the host layer.
    pub(crate) fn without_host_layer(&self) -> Device {
        let mut drive = self.clone();
        let options = drive.host_layer_mut();
        (options.is_on, options.is_above) = (false, true);
        drive
    }

    /// The host layer's log, as the superblock drive that would decide the same.
    pub fn host_log(&self) -> Option<Device> {
        let (shape, mut log) = (self.log_shape()?, self.clone());
        let is_kept =
            |key: &DeviceKey| LOG_KEYS.iter().chain(&SHARED_KEYS).any(|it| key.is_within(it));
        for key in keys().iter().filter(|key| !is_kept(key)) {
            key.default.inspect(|it| key.set(&mut log, it).expect("a key takes its default"));
        }
        for (name, value) in [
            ("ftl.kind", "superblock".into()),
            ("ftl.superblock.unit", format!("{}B", self.logical_page_bytes())),
            ("ftl.superblock.dies", shape.zone_dies.to_string()),
        ] {
            find_key(name)
                .and_then(|key| key.set(&mut log, &value))
                .expect("a zone can be a superblock");
        }
        log.geometry = shape.geometry;
        log.set_spare_for(shape.blocks);
        Some(log)
    }

    /// The log's drive, if this key steers the log.
    pub(crate) fn log_steered_by(&self, key: &DeviceKey) -> Option<Device> {
        LOG_KEYS.iter().any(|it| key.is_within(it)).then(|| self.host_log())?
    }

    /// Refuses a host layer that the drive's zones cannot serve.
    pub(crate) fn check_host_layer(&self) -> Result<(), Diagnostic> {
        let Some((shape, zones)) = self.log_shape().zip(self.drive_zones()) else { return Ok(()) };
        if shape.streams > zones.max_open {
            return Err(self.too_many_streams(shape.streams, zones.max_open));
        }
        let spare = self.host_layer().spare;
        if shape.blocks == 0 {
            let problem = format!("ftl.zoned.host_spare = {spare} leaves the host no block");
            return Err(Diagnostic::new("no-capacity", problem)
                .suggest("lower {}", [Setting::named("ftl.zoned.host_spare")]));
        }
        if self.can_clean_with(spare) {
            return Ok(());
        }
        let need = format!(
            "the host layer needs some of the {} zones for cleaning and for the {} streams of \
             gc.placement",
            zones.count, shape.streams
        );
        let share = |steps: u32| f64::from(steps) / f64::from(SPARE_STEPS);
        let steps = Vec::from_iter(0..SPARE_STEPS * 99 / 100);
        let least = steps.partition_point(|&it| !self.can_clean_with(share(it)));
        let blocks = Setting::named("geometry.blocks_per_plane");
        let Some(&least) = steps.get(least) else {
            let problem = format!("there is no room for data: {need}");
            return Err(Diagnostic::new("too-few-blocks", problem).suggest("Raise {}", [blocks]));
        };
        let problem = format!("ftl.zoned.host_spare = {spare} is too small: {need}");
        let settings = [Setting::to("ftl.zoned.host_spare", share(least)), blocks];
        Err(Diagnostic::new("spare-too-small", problem)
            .suggest("use {} or more, or raise {}", settings))
    }

    fn can_clean_with(&self, spare: f64) -> bool {
        let mut device = self.clone();
        device.host_layer_mut().spare = spare;
        let fits = |it: LogShape| it.blocks < u64::from(it.zones) * it.zone_blocks;
        device.log_shape().is_some_and(fits)
            && device.host_log().is_some_and(|log| (log.ftl_kind.check)(&log.spec()).is_ok())
    }

    fn too_many_streams(&self, streams: u32, max_open: u32) -> Diagnostic {
        let problem = format!(
            "the host layer keeps a zone open for each of the {streams} streams of gc.placement, \
             and ftl.zoned.max_open is {max_open}"
        );
        let fewer = match self.gc.placement_name() {
            "hints" => Setting::named("ftl.superblock.handles"),
            _ => Setting::named("gc.placement"),
        };
        let settings = [Setting::to("ftl.zoned.max_open", streams), fewer];
        Diagnostic::new("too-many-streams", problem)
            .suggest("use {}, or have fewer streams with {}", settings)
    }
}
