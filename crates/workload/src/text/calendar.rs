//! Times written as ISO 8601 dates, such as `2024-03-01 12:00:00.25` or `2024-03-01T12:00:00+01:00`.

use jiff::fmt::strtime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

/// What databases and spreadsheets write that ISO 8601 forbids: a blank before the zone, or an hour
/// of one digit.
const LOOSE_FORMATS: [&str; 3] = ["%F %T%.f", "%F %T%.f %z", "%F %T%.f %:z"];

/// Nanoseconds since 1970. A time without a zone is taken as UTC.
pub fn time_ns(field: &str) -> Option<u64> {
    // Most times are plain numbers, which are turned away cheaply.
    if field.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let (time, offset) = match Pieces::parse(field) {
        Ok(pieces) if pieces.time_zone_annotation().is_none() => {
            (pieces.date().to_datetime(pieces.time()?), pieces.to_numeric_offset())
        }
        _ => {
            let parts =
                LOOSE_FORMATS.iter().find_map(|format| strtime::parse(format, field).ok())?;
            (parts.to_datetime().ok()?, parts.offset())
        }
    };
    offset.unwrap_or(Offset::UTC).to_timestamp(time).ok()?.as_nanosecond().try_into().ok()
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
        assert_eq!(time_ns("2024-03-01 1:00:00.5 +01:00"), Some(1_709_251_200_500_000_000));
        assert_eq!(time_ns("2024-03-01 0:00:00"), Some(1_709_251_200_000_000_000));
        assert_eq!(time_ns("2024-03-01 00:00:00,25"), Some(1_709_251_200_250_000_000));
        assert_eq!(time_ns("2024-03-01T00:00:00[Europe/Paris]"), None);
        assert_eq!(time_ns("2024-03-01"), None);
        assert_eq!(time_ns("1969-12-31 23:59:59"), None);
        assert_eq!(time_ns("2023-02-29 00:00:00"), None);
        assert_eq!(time_ns("2023-13-01 00:00:00"), None);
    }
}
