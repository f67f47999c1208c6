//! `--columns`: which columns of a table hold the parts of a request.

use flashlane_base::{Diagnostic, Setting, nearest};

use super::header::{Header, Name, Role};
use super::{Columns, Disk, LabelColumns, Sample};
use crate::options::{COLUMN_PARTS, ColumnChoice};
use crate::text::line::excerpt;
use crate::text::number;
use crate::wording::example_columns;

impl ColumnChoice {
    fn names(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flatten().filter(|column| column.parse::<u16>().is_err())
    }

    /// The header that has the names which the user gave, or else one with familiar names.
    pub fn header(&self, sample: Sample) -> Result<Header, Diagnostic> {
        let missing = |header: &[&str]| {
            let header = Header::new(header);
            self.names().find(|name| position(&header, name).is_none())
        };
        let Some(first_name) = self.names().next() else { return Ok(Header::find(sample)) };
        if let Some(names) = sample.headers().find(|names| missing(names).is_none()) {
            return Ok(Header::new(&names));
        }
        let Some(names) = sample.headers().next() else {
            let problem = format!("no header names a column '{first_name}'");
            return Err(Diagnostic::new("no-such-column", problem).remedy("count columns from 0"));
        };
        let name = missing(&names).unwrap_or(first_name);
        let problem = format!("the header {} has no column '{name}'", excerpt(&names.join(",")));
        let error = Diagnostic::new("no-such-column", problem);
        Err(match nearest(name, names.iter().copied()) {
            Some(near) => error.remedy(format!("did you mean {}?", excerpt(near))),
            None => error,
        })
    }

    fn positions(&self, header: &Header) -> [Option<usize>; COLUMN_PARTS.len()] {
        self.0.each_ref().map(|column| {
            let column = column.as_ref()?;
            column.parse::<u16>().map(usize::from).ok().or_else(|| position(header, column))
        })
    }

    pub fn labels(&self, header: &Header) -> LabelColumns {
        let chosen @ [.., hint, tenant, fua] = self.positions(header);
        let named = |role| header.column(role).filter(|&column| !chosen.contains(&Some(column)));
        LabelColumns {
            hint: hint.or(named(Role::Hint)),
            tenant: tenant.or(named(Role::Tenant)),
            fua: fua.or(named(Role::Fua)),
            cache_hit: named(Role::CacheHit).filter(|_| header.files().is_some()),
            flush: named(Role::Flush),
            stage: None,
        }
    }

    /// The user's choices, with the header's names filling in what they left out.
    pub fn resolve(&self, header: &Header, sample: Sample) -> Result<Columns, Diagnostic> {
        let chosen = self.positions(header);
        for (index, column) in chosen.iter().enumerate().filter(|(_, column)| column.is_some()) {
            if let Some(other) = chosen[..index].iter().position(|other| other == column) {
                let [first, second] = [other, index].map(|part| COLUMN_PARTS[part]);
                let problem =
                    format!("the choice of columns gives {first} and {second} one column");
                return Err(Diagnostic::new("shared-column", problem)
                    .suggest("correct {}", [Setting::named("columns")]));
            }
        }
        let named = |role| header.column(role).filter(|&column| !chosen.contains(&Some(column)));
        let [time, op, offset, size, disk, ..] = chosen;
        let op = op.or(named(Role::Op)).or(named(Role::IsWrite)).or(named(Role::IsRead));
        let needed = |column: Option<usize>, part| {
            column.ok_or_else(|| {
                let problem = format!("cannot tell which column holds the {part}");
                Diagnostic::new("unknown-columns", problem)
                    .suggest("say so, such as {}, counted from 0 or by name", [example_columns()])
            })
        };
        let holds = |column: usize, test: fn(&str) -> bool| {
            sample.share(|row| row.get(column).is_some_and(|field| test(field))) > 0.5
        };
        Ok(Columns {
            time: time.or(named(Role::Time)),
            op: needed(op, "op")?,
            offset: needed(offset.or(named(Role::Offset)), "offset")?,
            size: needed(size.or(named(Role::Size)), "size")?,
            disk: match disk.or(named(Role::Disk)) {
                None if offset.is_none() => header.files().map_or(Disk::Absent, Disk::Name),
                Some(column) if holds(column, |it| number::label(it).is_some()) => {
                    Disk::Number(column)
                }
                Some(column) if holds(column, |it| !it.is_empty()) => Disk::Name(column),
                _ => disk.map_or(Disk::Absent, Disk::Number),
            },
        })
    }
}

fn position(header: &Header, name: &str) -> Option<usize> {
    let name = Name::new(name);
    header.0.iter().position(|column| column.joined == name.joined)
}
