//! Quantities with units, as users write them: `8KiB`, `75us`, `30%`.

use crate::decimal::Decimal;

pub const SECTOR_BYTES: u64 = 512;

const BYTE_UNITS: [(&str, u64); 11] = [
    ("PiB", 1 << 50),
    ("PB", 1_000_000_000_000_000),
    ("TiB", 1 << 40),
    ("TB", 1_000_000_000_000),
    ("GiB", 1 << 30),
    ("GB", 1_000_000_000),
    ("MiB", 1 << 20),
    ("MB", 1_000_000),
    ("KiB", 1 << 10),
    ("kB", 1_000),
    ("B", 1),
];

pub const DAY_NS: u64 = 86_400_000_000_000;
pub const YEAR_NS: u64 = 365 * DAY_NS;

const TIME_UNITS: [(&str, u64); 8] = [
    ("y", YEAR_NS),
    ("d", DAY_NS),
    ("h", 3_600_000_000_000),
    ("min", 60_000_000_000),
    ("s", 1_000_000_000),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];

/// The prefixes of watts and joules, each with its power of ten.
const SI_PREFIXES: [(&str, i32); 6] =
    [("", 0), ("m", -3), ("u", -6), ("n", -9), ("p", -12), ("f", -15)];

/// Reads a size such as `8KiB`, `1.5 GB` or `512`. A bare number is bytes; `kB` is 1,000 bytes.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let advice = "write a number and B, KiB, MiB, GiB, TiB, kB, MB, GB or TB, such as 8KiB";
    let (number, unit) = split_quantity(text);
    let scale = if unit.is_empty() { Some(1) } else { find_unit(&BYTE_UNITS, unit) };
    let (number, scale) = parse_number(number)
        .zip(scale)
        .ok_or_else(|| format!("'{text}' is not a size: {advice}"))?;
    exactly(number, scale, text, "bytes")
}

/// Reads a duration such as `75us` or `1.5 ms`. Only zero may go without a unit.
pub fn parse_duration_ns(text: &str) -> Result<u64, String> {
    let advice = "write a number and ns, us, ms, s, min, h, d or y, such as 75us";
    let not_a_duration = || format!("'{text}' is not a duration: {advice}");
    let (number, unit) = split_quantity(text);
    let number = parse_number(number).ok_or_else(not_a_duration)?;
    let scale = match unit {
        "" if number.digits == 0 => 1,
        "" => return Err(format!("'{text}' needs a unit: {advice}")),
        "µs" | "μs" => 1_000,
        _ => find_unit(&TIME_UNITS, unit).ok_or_else(not_a_duration)?,
    };
    exactly(number, scale, text, "nanoseconds")
}

/// Reads a share from 0 to 1, written as `30%` or `0.3`.
pub fn parse_share(text: &str) -> Result<f64, String> {
    let not_a_share =
        || format!("'{text}' is not a share: write 0% to 100%, or 0 to 1, such as 30% or 0.3");
    let (number, unit) = split_quantity(text);
    let number = parse_number(number).ok_or_else(not_a_share)?;
    let exponent = match unit {
        "" => number.exponent,
        "%" => number.exponent - 2,
        _ => return Err(not_a_share()),
    };
    // One rounding, so that 7% and 0.07 are the same number.
    let share = format!("{}e{exponent}", number.digits).parse().ok();
    share.filter(|&share| share <= 1.0).ok_or_else(not_a_share)
}

/// Reads an amount of a `unit` with any SI prefix below one, such as `50mW` or `0.2 nJ`. Only zero
/// may go without the unit.
pub fn parse_si(text: &str, unit: &str) -> Result<f64, String> {
    let advice = || format!("write a number and {unit}, m{unit}, u{unit}, n{unit} or p{unit}");
    let (number, given) = split_quantity(text);
    let (number, given) = (parse_number(number), given.replace(['µ', 'μ'], "u"));
    let prefix = given.strip_suffix(unit).or(given.strip_suffix(&unit.to_lowercase()));
    match (number, SI_PREFIXES.into_iter().find(|it| Some(it.0) == prefix)) {
        (Some(number), _) if number.digits == 0 && given.is_empty() => Ok(0.0),
        (Some(_), _) if given.is_empty() => Err(format!("'{text}' needs a unit: {}", advice())),
        // One rounding, so that 100mW and 0.1W are the same number.
        (Some(number), Some((_, power))) => {
            format!("{}e{}", number.digits, number.exponent + power).parse().map_err(|_| advice())
        }
        _ => Err(format!("'{text}' is not an amount of {unit}: {}", advice())),
    }
}

/// An exact spelling of an amount of a unit, such as `50mW`, which [`parse_si`] reads back.
pub fn format_si(amount: f64, unit: &str) -> String {
    let shortest = format!("{amount:e}");
    let (digits, exponent) = shortest.split_once('e').unwrap_or((&shortest, "0"));
    let (digits, exponent) = (digits.replace('.', ""), exponent.parse().unwrap_or(0));
    match SI_PREFIXES.into_iter().find(|&(_, power)| exponent >= power) {
        Some((prefix, power)) => {
            let places = (exponent - power + 1) as usize;
            let padded = format!("{digits:0<places$}");
            let (whole, fraction) = padded.split_at(places);
            format!("{}{prefix}{unit}", format!("{whole}.{fraction}").trim_end_matches('.'))
        }
        None => format!("{shortest}{unit}"),
    }
}

/// The shortest exact spelling of a size in whole units, which [`parse_bytes`] reads back.
pub fn format_bytes(bytes: u64) -> String {
    let (name, scale) = BYTE_UNITS
        .into_iter()
        .find(|&(_, scale)| bytes >= scale && bytes.is_multiple_of(scale))
        .unwrap_or(("B", 1));
    format!("{}{name}", bytes / scale)
}

/// An exact spelling of a duration, such as `1.6ms`, which [`parse_duration_ns`] reads back.
pub fn format_duration_ns(ns: u64) -> String {
    let (long, short) = (&TIME_UNITS[..2], &TIME_UNITS[4..]);
    if let Some((name, scale)) = long.iter().find(|it| ns > 0 && ns.is_multiple_of(it.1)) {
        return format!("{}{name}", ns / scale);
    }
    let (name, scale) = short.iter().copied().find(|&(_, scale)| ns >= scale).unwrap_or(("ns", 1));
    let exact = format!("{}.{:0width$}", ns / scale, ns % scale, width = scale.ilog10() as usize);
    format!("{}{name}", exact.trim_end_matches('0').trim_end_matches('.'))
}

fn find_unit(units: &[(&str, u64)], unit: &str) -> Option<u64> {
    units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|&(_, scale)| scale)
}

fn split_quantity(text: &str) -> (&str, &str) {
    let text = text.trim();
    let number = text.trim_end_matches(|c: char| !c.is_ascii_digit() && c != '.');
    (number, text[number.len()..].trim())
}

/// A comma is refused, because `1,500` has two readings.
fn parse_number(text: &str) -> Option<Decimal> {
    Decimal::parse(&text.replace('_', "")).filter(|_| !text.contains(','))
}

fn exactly(number: Decimal, scale: u64, text: &str, base_unit: &str) -> Result<u64, String> {
    match number.times(scale) {
        Some(product) if product.is_exact => Ok(product.value),
        Some(_) => Err(format!("'{text}' is not a whole number of {base_unit}")),
        None => Err(format!("'{text}' is too large: the limit is 2^64 - 1 {base_unit}")),
    }
}

/// A size for a message, to three or four digits.
pub fn rough_bytes(bytes: f64) -> String {
    let mut binary = BYTE_UNITS.into_iter().step_by(2);
    let (name, scale) = binary.find(|&(_, scale)| bytes >= scale as f64).unwrap_or(("B", 1));
    format!("{:.1} {name}", bytes / scale as f64).replace(".0 ", " ")
}

/// A duration for a message, to three or four digits.
pub fn rough_duration(ns: f64) -> String {
    let mut units = [("years", YEAR_NS), ("days", DAY_NS)].into_iter().chain(TIME_UNITS);
    let (name, scale) = units.find(|&(_, scale)| ns >= 2.0 * scale as f64).unwrap_or(("ns", 1));
    format!("{:.1} {name}", ns / scale as f64).replace(".0 ", " ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn reads_quantities_exactly() {
        assert_eq!(parse_bytes("8KiB"), Ok(8192));
        assert_eq!(parse_bytes(" 1.5 gb "), Ok(1_500_000_000));
        assert_eq!(parse_bytes("448"), Ok(448));
        assert_eq!(parse_duration_ns("242.504709548s"), Ok(242_504_709_548));
        assert_eq!(parse_duration_ns("1e3µs"), Ok(1_000_000));
        assert_eq!(parse_duration_ns("0"), Ok(0));
        assert_eq!(parse_duration_ns("1.5y"), Ok(47_304_000_000_000_000));
        assert_eq!(parse_duration_ns("30 d"), Ok(2_592_000_000_000_000));
        assert_eq!([parse_si("100mW", "W"), parse_si("0.1 W", "W")], [Ok(0.1), Ok(0.1)]);
        assert_eq!(parse_si("2.5µJ", "J"), Ok(2.5e-6));
        assert_eq!(parse_share("7%"), Ok(0.07));
        assert_eq!(parse_share("0.3"), Ok(0.3));
    }

    #[test]
    fn refuses_with_the_reason() {
        assert!(parse_bytes("8K").unwrap_err().contains("such as 8KiB"));
        assert!(parse_bytes("0.3B").unwrap_err().contains("whole number of bytes"));
        assert!(parse_bytes("99999999PiB").unwrap_err().contains("too large"));
        assert!(parse_duration_ns("75").unwrap_err().contains("needs a unit"));
        assert!(parse_duration_ns("-1us").is_err());
        assert!(parse_si("5", "W").unwrap_err().contains("needs a unit"));
        assert!(["5MW", "5J", "-1W", "1,5W", "W"].iter().all(|it| parse_si(it, "W").is_err()));
        assert!(parse_share("30").is_err());
        assert!(parse_share("nan").is_err());
    }

    #[test]
    fn formats_read_naturally() {
        assert_eq!([8192, 448, 0, 2_000_000].map(format_bytes), ["8KiB", "448B", "0B", "2MB"]);
        let durations = [75_000, 1_600_000, 0, 100, 60_000_000_000].map(format_duration_ns);
        assert_eq!(durations, ["75us", "1.6ms", "0ns", "100ns", "60s"]);
        assert_eq!([2 * YEAR_NS, 30 * DAY_NS].map(format_duration_ns), ["2y", "30d"]);
        let powers = [0.0, 0.05, 1.75, 1200.0, 3e-10].map(|it| format_si(it, "W"));
        assert_eq!(powers, ["0W", "50mW", "1.75W", "1200W", "300pW"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn formats_parse_back(value: u64, shift in 0..64u32) {
            for value in [value >> shift, value << shift] {
                prop_assert_eq!(parse_bytes(&format_bytes(value)), Ok(value));
                prop_assert_eq!(parse_duration_ns(&format_duration_ns(value)), Ok(value));
                let joules = value as f64 / 7e15;
                prop_assert_eq!(parse_si(&format_si(joules, "J"), "J"), Ok(joules));
            }
        }

        #[test]
        fn errors_quote_the_text(text in "[0-9.e_+% -]{0,45}(µs|KiB|s|)") {
            let errors =
                [parse_bytes(&text).err(), parse_duration_ns(&text).err(), parse_share(&text).err()];
            prop_assert!(errors.iter().flatten().all(|error| error.contains(&text)));
        }
    }
}
