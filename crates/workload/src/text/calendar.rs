//! Times written as ISO 8601 dates, such as `2024-03-01 12:00:00.25` or `2024-03-01T12:00:00+01:00`.

use flashlane_base::decimal::Decimal;

const SECOND_NS: u64 = 1_000_000_000;

/// Nanoseconds since 1970. A time without a zone is taken as UTC.
pub fn time_ns(field: &str) -> Option<u64> {
    if field.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let (date, time) = field.trim_end_matches(['Z', 'z']).split_once(['T', 't', ' '])?;
    let (clock, zone) = time.split_at(time.find(['+', '-']).unwrap_or(time.len()));
    let ([year, month, day], [hours, minutes, seconds]) = (three(date, '-')?, three(clock, ':')?);
    let days = days_since_1970(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?)?;
    let minutes = (days * 24 + below(hours, 24)?) * 60 + below(minutes, 60)? - zone_minutes(zone)?;
    let seconds_ns = Decimal::parse(seconds.trim_end())?.times(SECOND_NS)?.value;
    let minutes_ns = u64::try_from(minutes).ok()?.checked_mul(60 * SECOND_NS)?;
    minutes_ns.checked_add(seconds_ns).filter(|_| seconds_ns < 61 * SECOND_NS)
}

fn three(text: &str, separator: char) -> Option<[&str; 3]> {
    let mut parts = text.splitn(3, separator);
    Some([parts.next()?, parts.next()?, parts.next()?])
}

fn below(text: &str, limit: u8) -> Option<i64> {
    text.parse().ok().filter(|&value: &u8| value < limit).map(i64::from)
}

fn zone_minutes(zone: &str) -> Option<i64> {
    let Some((sign, digits)) = zone.split_at_checked(1) else { return Some(0) };
    let (hours, minutes) = digits.split_at_checked(2)?;
    let minutes = if minutes.is_empty() { 0 } else { below(minutes.trim_start_matches(':'), 60)? };
    Some((below(hours, 24)? * 60 + minutes) * if sign == "-" { -1 } else { 1 })
}

fn days_since_1970(year: u16, month: usize, day: i64) -> Option<i64> {
    let leap_years_to = |year: i64| year / 4 - year / 100 + year / 400;
    let year = i64::from(year);
    let february = 28 + leap_years_to(year) - leap_years_to(year - 1);
    let months = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (&length, earlier) = months.get(..month)?.split_last()?;
    let year_start = (year - 1970) * 365 + leap_years_to(year - 1) - leap_years_to(1969);
    (1..=length).contains(&day).then(|| year_start + earlier.iter().sum::<i64>() + day - 1)
}

#[cfg(test)]
mod tests {
    use super::time_ns;

    #[test]
    fn agrees_with_unix_time() {
        assert_eq!(time_ns("1970-01-01T00:00:00Z"), Some(0));
        assert_eq!(time_ns("2001-09-09 01:46:40.000000001"), Some(1_000_000_000_000_000_001));
        assert_eq!(time_ns("2024-03-01T01:00:00+01:00"), Some(1_709_251_200_000_000_000));
        assert_eq!(time_ns("2024-02-29 18:30:00 -0530"), Some(1_709_251_200_000_000_000));
        assert_eq!(time_ns("2023-02-29 00:00:00"), None);
        assert_eq!(time_ns("2023-13-01 00:00:00"), None);
    }
}
