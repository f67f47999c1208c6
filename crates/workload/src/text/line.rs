//! One line of text: whether it holds anything, whether it is prose, and its fields.

use flashlane_base::Diagnostic;
use flashlane_base::decimal::Decimal;
use smallvec::SmallVec;

pub const MAX_LINE_BYTES: usize = 64 << 10;
/// The longest run of blank lines and comments that is read.
pub const MAX_BLANK_BYTES: usize = 8 << 20;

const SUMMARY_WORDS: [&str; 9] =
    ["total", "totals", "sum", "summary", "mean", "average", "count", "grand", "end"];

const SPREADSHEET_ERRORS: [&str; 7] =
    ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];
const OP_WORDS: [&str; 6] = ["r", "w", "read", "write", "diskread", "diskwrite"];

pub type Fields<'a> = SmallVec<[&'a str; 16]>;

/// What separates fields. A space stands for any run of blanks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Delimiter(pub u8);

impl Delimiter {
    pub const BLANKS: Self = Self(b' ');
    pub const COMMA: Self = Self(b',');
    pub const TAB: Self = Self(b'\t');
    /// A comma comes late, as it may be a decimal mark among the others.
    pub const ALL: [Self; 5] = [Self(b';'), Self::TAB, Self(b'|'), Self::COMMA, Self::BLANKS];

    /// The fields, without quotes or blanks around them, a closing comment, or empty ones at the end.
    pub fn split(self, line: &str) -> Fields<'_> {
        let mut fields = Fields::new();
        let (mut start, mut is_quoted, mut follows_blank) = (0, false, false);
        let mut push = |field| {
            let field = unquote(field);
            if self != Self::BLANKS || !field.is_empty() {
                fields.push(field);
            }
        };
        let mut end = line.len();
        for (at, byte) in line.bytes().enumerate() {
            if byte > b'#' && byte != self.0 {
                follows_blank = false;
                continue;
            }
            let is_blank = byte == b' ' || byte == b'\t';
            if byte == b'"' {
                is_quoted = !is_quoted;
            } else if !is_quoted && byte == b'#' && follows_blank && is_comment(&line[at..]) {
                end = at;
                break;
            } else if !is_quoted && (byte == self.0 || is_blank && self == Self::BLANKS) {
                push(&line[start..at]);
                start = at + 1;
            }
            follows_blank = is_blank;
        }
        push(&line[start..end]);
        while fields.last() == Some(&"") {
            fields.pop();
        }
        fields
    }
}

#[inline]
fn unquote(field: &str) -> &str {
    let is_plain = |edge: Option<&u8>| matches!(edge, Some(b'('..=b'~'));
    if is_plain(field.as_bytes().first()) && is_plain(field.as_bytes().last()) {
        return field;
    }
    let field = field.trim();
    let inside = |quote| field.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).map_or(field, str::trim)
}

/// The line without its wrapping, or `None` for a blank line, an empty row or a comment.
pub fn content(line: &str) -> Option<&str> {
    let line = line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\u{1a}']);
    // A spreadsheet that took a whole row for one cell saves it in quotes.
    let cell = line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let line = cell.filter(|cell| !cell.contains('"')).unwrap_or(line);
    let text = line.trim_start_matches(|c| is_separator(c) || c == '\0');
    (!text.is_empty() && !is_comment(text)).then_some(line)
}

fn is_comment(text: &str) -> bool {
    let is_failed_cell = SPREADSHEET_ERRORS.iter().any(|error| text.starts_with(error));
    text.starts_with('#') && !is_failed_cell || text.starts_with("//")
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"')
}

/// Whether a field is a number with thousands separators, such as `1,234,567` or `1 234,5`.
pub fn is_grouped(field: &str) -> bool {
    let mut groups = field.split(|c: char| c.is_whitespace() || ".,'_".contains(c));
    let is_digits = |group: &str| !group.is_empty() && group.bytes().all(|b| b.is_ascii_digit());
    !is_number(field)
        && groups.clone().all(is_digits)
        && groups.nth(1).is_some_and(|g| g.len() == 3)
}

pub fn is_number(field: &str) -> bool {
    Decimal::parse(field).is_some() || field.starts_with("0x")
}

/// Whether the text starts as `2024-03-01 12:` or `2024-03-01T12:` does, be it a valid date or not.
pub fn starts_with_date(text: &str) -> bool {
    let shape = |byte: u8| {
        if byte.is_ascii_digit() {
            b'0'
        } else if b"Tt".contains(&byte) {
            b' '
        } else {
            byte
        }
    };
    ["0000-00-00 00:", "0000-00-00 0:"]
        .iter()
        .any(|start| text.bytes().take(start.len()).map(shape).eq(start.bytes()))
}

fn words(line: &str) -> Fields<'_> {
    line.split(is_separator).filter(|word| !word.is_empty()).collect()
}

fn is_among(word: &str, known: &[&str]) -> bool {
    known.iter().any(|known| known.eq_ignore_ascii_case(word))
}

fn has_op(words: &[&str]) -> bool {
    words.iter().any(|word| is_among(word, &OP_WORDS))
}

fn is_numeric(word: &str) -> bool {
    is_number(word.trim_start_matches('-'))
}

/// Whether a line gives figures their names, as in `Reads: 40` or `Total,40,320`.
fn is_labelled(line: &str, first_word: &str) -> bool {
    is_among(first_word, &SUMMARY_WORDS) || line.contains(": ") || line.contains('=')
}

/// Whether a line reads as a title or a header, and not as a row or a damaged row.
pub fn is_prose(line: &str) -> bool {
    let mut words = words(line);
    if starts_with_date(line.trim_start_matches(is_separator)) {
        // A date with a time of day is one number.
        words.retain(|word| !word.contains(':') || starts_with_date(word));
        words[0] = "0";
    }
    let numbers = words.iter().filter(|word| is_numeric(word)).count();
    match words[..] {
        [] => true,
        // Half of a row that has a line break inside quotes.
        _ if numbers > 0 && line.matches('"').count() % 2 == 1 => false,
        [only] => !is_numeric(only),
        // Such as "1000 requests in 12 s".
        [first, ..] if is_numeric(first) => {
            !has_op(&words) && (numbers == 1 || numbers == 2 && words.len() > 4)
        }
        [first, ..] => is_labelled(line, first) || numbers < 3,
    }
}

/// The same below the rows, where a line with an op and a number is more likely a damaged row.
pub fn is_summary(line: &str) -> bool {
    let words = words(line);
    let is_rowlike = has_op(&words) && words.iter().any(|word| is_numeric(word));
    let is_json = line.trim_start().starts_with('{');
    !is_json && is_prose(line) && (!is_rowlike || is_labelled(line, words[0]))
}

/// The start of a line or a field, safe to print.
pub fn excerpt(text: &str) -> String {
    const SHOWN: usize = 72;
    let text = text.trim();
    let printable = |c: char| match c {
        '\t' => ' ',
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    let shown: String = text.chars().take(SHOWN).map(printable).collect();
    format!("'{shown}{}'", if text.chars().nth(SHOWN).is_some() { "..." } else { "" })
}

pub fn too_long() -> Diagnostic {
    Diagnostic::new("line-too-long", "the line is longer than the limit of 64 KiB")
        .remedy("is this a text trace, and not a binary file?")
}

pub fn too_many_blanks() -> Diagnostic {
    let problem = "more than the limit of 8 MiB of blank lines and comments in a row";
    Diagnostic::new("too-many-blank-lines", problem)
}
