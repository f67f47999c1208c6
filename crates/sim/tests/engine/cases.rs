//! Small configurations drawn at random: a drive, bursts of requests, and how to run them.

use flashlane_device::{Device, DeviceKey, keys};
use flashlane_sim::{Mode, RunOptions};
use flashlane_workload::{Op, Request, Workload};
use rand::seq::IndexedRandom;
use rand::{Rng as _, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use crate::support::*;
use crate::zoned_cases::in_zones;

/// Values to draw for the keys that have no named ones. A repeated value is a likelier one.
const NUMBERS: &[(&str, &[&str])] = &[
    ("geometry.channels", &["1", "1", "2", "3", "4"]),
    ("geometry.chips_per_channel", &["1", "1", "2", "3"]),
    ("geometry.dies_per_chip", &["1", "2", "2", "3"]),
    ("geometry.planes_per_die", &["1", "2", "2", "3"]),
    ("geometry.blocks_per_plane", &["5", "8", "12", "17", "32"]),
    ("geometry.pages_per_block", &["1", "2", "4", "5", "8", "12", "16", "16"]),
    ("geometry.pages_per_wordline", &["1", "1", "2", "3"]),
    ("geometry.page_size", &["512B", "1536B", "2KiB"]),
    ("geometry.oob_size", &["0B", "64B", "64B"]),
    ("geometry.bad_blocks", &["0", "0", "0.02", "0.1"]),
    ("timing.read", &["1us", "20us", "500us", "[20us,90us]", "[50us,1us,70us]"]),
    ("timing.program", &["1us", "200us", "200us", "[100us,600us]", "[1us,30us,900us]"]),
    ("timing.suspend", &["0s", "20us", "300us"]),
    ("timing.min_run", &["0s", "0s", "50us", "1ms"]),
    ("timing.redo", &["0s", "0s", "40us", "2ms"]),
    ("timing.erase", &["3us", "1.5ms", "1.5ms"]),
    ("timing.bus_rate", &["40MT/s", "1066MT/s"]),
    ("timing.command_cycles", &["0", "7", "7"]),
    ("commands.read_groups", &["1", "1", "1", "2", "3"]),
    ("commands.max_suspends", &["unlimited", "unlimited", "0", "1", "4"]),
    ("commands.lone_planes", &["all", "all", "1", "2"]),
    ("scheduler.read_burst", &["unlimited", "unlimited", "unlimited", "1", "5"]),
    ("host.queue_depth", &["1", "4", "32", "512"]),
    ("host.fetch_size", &["unlimited", "unlimited", "unlimited", "1", "3"]),
    ("host.link_rate", &["unlimited", "unlimited", "50MB/s"]),
    ("controller.read_latency", &["0", "0", "0", "3us", "400us"]),
    ("controller.write_latency", &["0", "0", "0", "3us", "400us"]),
    ("controller.read_interval", &["0", "0", "0", "30us"]),
    ("controller.write_interval", &["0", "0", "0", "30us"]),
    ("controller.append_interval", &["0", "0", "0", "30us"]),
    ("ftl.capacity", &["auto", "auto", "auto", "auto", "100KiB", "1MiB"]),
    ("controller.flush_latency", &["0", "0", "40us"]),
    ("ftl.random_logs", &["1", "2", "3", "7"]),
    ("ftl.sequential_logs", &["0", "1", "1", "3"]),
    ("ftl.concurrent_merges", &["1", "1", "2", "16"]),
    ("ftl.kast.associativity", &["1", "2", "8"]),
    ("ftl.kast.max_gap", &["0", "1", "4"]),
    ("ftl.kast.nearly_full", &["0", "0.5", "0.875", "1"]),
    ("ftl.vbp-fast.channels", &["auto", "auto", "1", "2"]),
    ("ftl.vbp-fast.virtual_share", &["0.2", "0.5", "0.5", "0.9", "1"]),
    ("ftl.vbp-fast.idle_after", &["100ms", "100ms", "0s", "1ms"]),
    ("ftl.vbp-fast.idle_threshold", &["0.4", "0.4", "0", "1"]),
    ("ftl.dftl.cache_size", &["8B", "64B", "1KiB", "1MiB"]),
    ("ftl.superblock.unit", &["512B", "512B", "1KiB", "1536B", "2KiB"]),
    ("ftl.superblock.dies", &["all", "all", "all", "1", "2", "3", "4"]),
    ("ftl.superblock.handles", &["1", "2", "3"]),
    ("ftl.superblock.gc_batch", &["off", "off", "512B", "8KiB", "1MiB"]),
    ("ftl.superblock.overdraft", &["unlimited", "unlimited", "512B", "6KiB"]),
    ("ftl.superblock.map_cache", &["all", "all", "512B", "2KiB", "6KiB"]),
    ("ftl.superblock.hmb", &["0B", "2KiB", "1MiB"]),
    ("ftl.superblock.hmb_latency", &["0s", "1us", "300us"]),
    ("ftl.zoned.dies", &["all", "all", "1", "2", "3"]),
    ("ftl.zoned.max_open", &["auto", "auto", "1", "2", "6"]),
    ("ftl.zoned.max_active", &["auto", "auto", "2", "5"]),
    ("ftl.zoned.reset_empty", &["0s", "100us"]),
    ("ftl.zoned.reset_full", &["0s", "3ms"]),
    ("ftl.zoned.host_spare", &["0.1"]),
    ("slc.size", &["0B", "0B", "1KiB", "8KiB", "40KiB"]),
    ("slc.dynamic", &["0", "0", "0.3", "1"]),
    ("slc.read", &["1us", "15us"]),
    ("slc.program", &["1us", "60us", "2ms"]),
    ("slc.idle_after", &["0s", "100us", "10ms", "1s"]),
    ("initial.fill", &["1", "1", "1", "0.6", "0.05", "0"]),
    ("gc.threshold", &["auto", "auto", "0", "0.2"]),
    ("gc.choices", &["1", "3"]),
    ("wear.rated_cycles", &["auto"]),
    ("media.cycles", &["0", "0", "0", "0", "0", "3", "4000"]),
    ("media.data_age", &["0s", "0s", "0s", "0s", "0s", "1y"]),
    ("media.ecc_limit", &["auto", "auto", "auto", "auto", "off", "0.00002"]),
    ("media.max_retries", &["0", "1", "4"]),
    ("media.disturb_limit", &["off", "off", "off", "off", "off", "off", "3", "40"]),
    ("media.refresh_after", &["off", "off", "off", "off", "off", "off", "off", "3s"]),
    ("media.retry_gain", &["0.2"]),
    ("media.page_spread", &["0.25", "1"]),
    ("media.fresh_rber", &["0.000025"]),
    ("media.retention_rber", &["0.00061"]),
    ("media.retention_exponent", &["0.35"]),
    ("media.disturb_rber", &["1e-9", "1e-6"]),
    ("media.wear_factor", &["1.12"]),
    ("media.wear_exponent", &["0.8"]),
    ("power.idle", &["0W", "1W"]),
    ("power.read", &["0W", "0W", "50mW"]),
    ("power.program", &["0W", "0W", "100mW"]),
    ("power.erase", &["0W", "0W", "0W", "70mW"]),
    ("power.channel_energy", &["0J", "0J", "0J", "100pJ"]),
    ("power.link_energy", &["0J", "0J", "0J", "1nJ"]),
    ("power.command_energy", &["0J", "0J", "0J", "2uJ"]),
    ("power.cap", &["off", "off", "off", "off", "100mW", "1.1W", "1.35W"]),
    ("wear.static_threshold", &["off", "off", "1", "3"]),
    ("wear.erase_limit", &["off", "off", "off", "off", "off", "1", "6"]),
    ("buffer.read_cache", &["0B", "0B", "2KiB", "64KiB"]),
    ("buffer.policy", &["auto", "auto"]),
    ("buffer.flush", &["auto"]),
    ("buffer.cflru_window", &["0", "0.5", "1"]),
    ("buffer.size", &["0B", "0B", "2KiB", "8KiB", "18KiB", "64KiB"]),
];

#[derive(Debug, Clone)]
pub struct Case {
    /// On top of `hu2013`, as [`device`] takes them.
    pub settings: String,
    pub bursts: Vec<Burst>,
    pub mode: Mode,
    pub seed: u64,
}

/// Requests of one pattern. Places and lengths are in logical pages.
#[derive(Debug, Clone, Copy, serde::Deserialize)]
pub struct Burst {
    requests: u64,
    first: u64,
    /// From one request to the next; 0 is anywhere within `span`.
    stride: u64,
    span: u64,
    longest: u64,
    longest_gap_ns: u64,
    reads: f64,
    trims: f64,
    /// Whether requests start and end inside pages.
    ragged: bool,
    /// Whether it ends with a trim of a large part of the drive.
    #[serde(default)]
    ends_in_long_trim: bool,
    #[serde(default)]
    hint: u8,
}

impl Case {
    pub fn draw(seed: u64, kind: &str) -> Case {
        let rng = &mut Rng::seed_from_u64(seed);
        let settings = draw_settings(rng, kind);
        let device = device("hu2013", &settings);
        let bursts = (0..rng.random_range(1..12)).map(|_| Burst::draw(rng, &device)).collect();
        let mode = if rng.random() { Mode::Timed } else { Mode::Saturated };
        Case { settings, bursts, mode, seed }
    }

    /// The same case with other settings, and bursts that are drawn for their capacity.
    pub fn redrawn(&self, settings: String, rng: &mut Rng) -> Case {
        let device = device("hu2013", &settings);
        let bursts = self.bursts.iter().map(|_| Burst::draw(rng, &device)).collect();
        Case { settings, bursts, ..*self }
    }

    pub fn device(&self) -> Device {
        device("hu2013", &self.settings)
    }

    pub fn options(&self) -> RunOptions {
        RunOptions { mode: self.mode, seed: self.seed, ..RunOptions::default() }
    }

    /// The bursts, and then a read of every page, so that none goes unchecked.
    pub fn requests(&self, device: &Device) -> Vec<Request> {
        let rng = &mut Rng::seed_from_u64(!self.seed);
        let (page_bytes, pages) = (u64::from(device.logical_page_bytes()), device.user_pages());
        let (mut requests, mut arrival_ns) = (Vec::new(), 0);
        for burst in &self.bursts {
            let mut lpn = burst.first;
            for _ in 0..burst.requests {
                let length = rng.random_range(1..=burst.longest);
                let (mut offset_bytes, mut size_bytes) = (lpn * page_bytes, length * page_bytes);
                if burst.ragged {
                    offset_bytes += rng.random_range(0..page_bytes);
                    size_bytes = rng.random_range(0..=size_bytes);
                }
                let op = match rng.random::<f64>() {
                    draw if draw < burst.trims => Op::Trim,
                    draw if draw < burst.trims + burst.reads => Op::Read,
                    _ => Op::Write,
                };
                requests.push(Request {
                    hint: burst.hint,
                    ..request(op, arrival_ns, offset_bytes, size_bytes)
                });
                arrival_ns += rng.random_range(0..=burst.longest_gap_ns);
                lpn = match burst.stride {
                    0 => rng.random_range(0..burst.span),
                    stride => (lpn + stride.max(length)) % pages,
                };
            }
            if burst.ends_in_long_trim {
                let size_bytes = rng.random_range(0..pages * page_bytes * 9 / 8);
                requests.push(request(
                    Op::Trim,
                    arrival_ns,
                    burst.first * page_bytes + 1,
                    size_bytes,
                ));
            }
        }
        if device.zones().is_some() {
            requests = in_zones(&requests, device, rng);
        }
        requests = self.with_syncs(requests);
        requests.push(request(Op::Read, arrival_ns + 1_000_000_000, 0, device.addressable_bytes()));
        requests
    }

    /// Adds some flushes and FUA flags, on a drive where they take time.
    fn with_syncs(&self, requests: Vec<Request>) -> Vec<Request> {
        let rng = &mut Rng::seed_from_u64(self.seed.rotate_left(16));
        let is_volatile = self.settings.contains("buffer.protected=false");
        if !is_volatile && !self.settings.contains("flush_latency=40us") {
            return requests;
        }
        let [flushes, fua] = [(); 2].map(|()| *[0.0, 0.0, 0.03, 0.5].choose(rng).unwrap());
        let with_flush = |it: Request| {
            let fua = matches!(it.op, Op::Write | Op::Append) && rng.random_bool(fua);
            let flush = rng.random_bool(flushes).then(|| Request::flush(it.arrival_ns));
            flush.into_iter().chain([Request { fua, ..it }])
        };
        requests.into_iter().flat_map(with_flush).collect()
    }
}

/// Some tenants for a drive: timed or saturated, apart or overlapping, and sometimes confined.
pub fn draw_mix(seed: u64, device: &Device) -> Workload {
    let rng = &mut Rng::seed_from_u64(seed.rotate_left(32));
    let (geometry, count) = (&device.geometry, rng.random_range(1..=device.user_pages().min(4)));
    let (page_bytes, may_confine) = (u64::from(device.logical_page_bytes()), rng.random_bool(0.5));
    let some_of = |rng: &mut Rng, count: u32| {
        let first = rng.random_range(0..count);
        (0..count).filter(|&it| it == first || rng.random()).collect::<Vec<_>>()
    };
    let tenant = |_| {
        let (requests, reads) = (rng.random_range(1..400), [0, 30, 100].choose(rng).unwrap());
        let gap = ["1us", "100us", "5ms"].choose(rng).unwrap();
        let size_bytes = [512, page_bytes].choose(rng).copied().unwrap();
        let mut keys = format!("weight={}", rng.random_range(1..4));
        if rng.random() {
            keys += &format!(";mode='saturated';queue_depth={}", [1, 3, 40].choose(rng).unwrap());
            keys += ["", "", ";rate=5000"].choose(rng).unwrap();
        }
        if rng.random_bool(0.2) && device.zones().is_none() {
            keys +=
                &format!(";offset='0B';span='{}B'", device.user_pages().div_ceil(8) * page_bytes);
        }
        if may_confine && rng.random_bool(0.7) {
            keys += &format!(";channels={:?}", some_of(rng, geometry.channels));
            keys += &format!(";chips={:?}", some_of(rng, geometry.chips_per_channel));
        }
        (format!("requests={requests},reads={reads}%,size={size_bytes}B,gap={gap}"), keys)
    };
    let tenants: Vec<_> = (0..count).map(tenant).collect();
    mix(&tenants.iter().map(|(generator, keys)| (&**generator, &**keys)).collect::<Vec<_>>())
}

impl Burst {
    fn draw(rng: &mut Rng, device: &Device) -> Burst {
        let (pages, block_pages) = (device.user_pages(), device.geometry.pages_per_block.into());
        let longest = *[1, 1, 3, 2 * block_pages].choose(rng).unwrap();
        let first = rng.random_range(0..pages);
        Burst {
            requests: rng.random_range(1..(500 / longest).max(2)),
            first: first - if rng.random() { first % block_pages } else { 0 },
            stride: *[0, 0, 1, block_pages, device.geometry.planes().into()].choose(rng).unwrap(),
            span: *[pages, pages, pages.min(4), pages.div_ceil(10)].choose(rng).unwrap(),
            longest,
            longest_gap_ns: *[0, 0, 20_000, 2_000_000, 150_000_000].choose(rng).unwrap(),
            reads: *[0.0, 0.3, 0.8].choose(rng).unwrap(),
            trims: *[0.0, 0.1].choose(rng).unwrap(),
            ragged: rng.random_bool(0.3),
            ends_in_long_trim: rng.random_bool(0.15),
            hint: rng.random_range(0..=device.highest_hint().unwrap_or(1)),
        }
    }
}

/// A device of one kind, as often as not with the least spare that loads.
fn draw_settings(rng: &mut Rng, kind: &str) -> String {
    let drawn = keys().iter().filter(|it| !["ftl.kind", "ftl.spare_factor"].contains(&it.name));
    let drawn = drawn.filter(|it| !it.is_within("array"));
    let mut pairs: Vec<_> = drawn.map(|key| (key, String::new())).collect();
    let mut refusal = String::new();
    loop {
        // Mostly only what a refusal names is drawn again: few whole draws would load.
        let is_named = |key: &DeviceKey| refusal.contains(key.name);
        let draws_all = !pairs.iter().any(|it| is_named(it.0)) || rng.random_bool(0.1);
        for (key, pair) in pairs.iter_mut().filter(|it| draws_all || is_named(it.0)) {
            let values = values_of(key);
            let value =
                values.choose(rng).unwrap_or_else(|| panic!("list {} in NUMBERS", key.name));
            *pair = format!("{}={value} ", key.name);
        }
        let mut settings: String = pairs.iter().map(|it| it.1.as_str()).collect();
        // The spare that matters to a host layer is its own.
        let mut spare_key = "ftl.spare_factor";
        if kind == "zoned" && settings.contains("host_layer=true") {
            settings += &format!("{spare_key}={} ", ["0", "0.15", "0.4"].choose(rng).unwrap());
            spare_key = "ftl.zoned.host_spare";
            // Few drives that are drawn can keep a zone open for each stream.
            if rng.random_bool(0.6) {
                settings += "buffer.size=256KiB ftl.zoned.max_open=auto ftl.zoned.max_active=auto ";
            }
        }
        let is_slow = is_slow_to_age(&settings, kind, spare_key);
        if is_slow {
            settings = settings.replace("gc.threshold=0.2", "gc.threshold=auto");
        }
        let share = |spare: u32| (f64::from(spare) / 1e3).to_string();
        let load = |spare: u32| {
            let settings = format!("{settings}ftl.kind={kind} {spare_key}={}", share(spare));
            try_device("hu2013", &settings).map(|device| (device, settings))
        };
        let extra = if rng.random() { 0 } else { rng.random_range(0..200) };
        let extra = if is_slow { extra.max(100) } else { extra };
        let least = |roomy: Device| {
            let is_refused = |&spare: &u32| roomy.with(&[(spare_key, &share(spare))]).is_err();
            (0..750).collect::<Vec<_>>().partition_point(is_refused) as u32
        };
        match load(750).and_then(|(roomy, _)| load(least(roomy) + extra)) {
            Ok((_, found)) => return found,
            Err(why) => refusal = why,
        }
    }
}

/// With no spare beyond its threshold, such a drive moves thousands of units for each one written.
fn is_slow_to_age(settings: &str, kind: &str, spare_key: &str) -> bool {
    let roomy = || try_device("hu2013", &format!("{settings}ftl.kind={kind} {spare_key}=0.75"));
    (kind == "superblock" || spare_key == "ftl.zoned.host_spare")
        && settings.contains("initial.state=aged")
        && roomy().is_ok_and(|it| it.user_pages() > 500)
}

fn values_of(key: &DeviceKey) -> Vec<String> {
    let named = key.values().map(|value| value.to_string().replace('"', ""));
    let numbers = NUMBERS.iter().filter(|(name, _)| *name == key.name).flat_map(|it| it.1);
    named.chain(numbers.map(|it| it.to_string())).collect()
}
