//! `--columns`: which columns of a table hold the parts of a request.

use flashlane_base::nearest;

use super::header::{Header, Name, Role};
use super::{Columns, Disk, Sample};
use crate::options::choose;
use crate::text::line::excerpt;
use crate::text::number;

const PARTS: [&str; 5] = ["time", "op", "offset", "size", "disk"];
const EXAMPLE: &str = "such as --columns time=0,op=1,offset=2,size=3, counted from 0 or by name";

/// For each of [`PARTS`], the number or the name that the user gave.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ColumnChoice([Option<String>; 5]);

impl ColumnChoice {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut choice = Self::default();
        for pair in text.split(',') {
            let (part, column) = (pair.split_once('=').filter(|pair| !pair.1.trim().is_empty()))
                .ok_or_else(|| format!("write '{pair}' as part=column, {EXAMPLE}"))?;
            let part = choose(part.trim(), PARTS)?;
            for (slot, _) in choice.0.iter_mut().zip(PARTS).filter(|(_, name)| *name == part) {
                if slot.replace(column.trim().to_owned()).is_some() {
                    return Err(format!("{part} is given twice"));
                }
            }
        }
        Ok(choice)
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flatten().filter(|column| column.parse::<u16>().is_err())
    }

    /// The header that has the names which the user gave, or else one with familiar names.
    pub fn header(&self, sample: Sample) -> Result<Header, String> {
        let missing = |header: &[&str]| {
            let header = Header::new(header);
            self.names().find(|name| position(&header, name).is_none())
        };
        let Some(first_name) = self.names().next() else { return Ok(Header::find(sample)) };
        if let Some(names) = sample.headers().find(|names| missing(names).is_none()) {
            return Ok(Header::new(&names));
        }
        let Some(names) = sample.headers().next() else {
            return Err(format!("no header names a column '{first_name}'; count columns from 0"));
        };
        let name = missing(&names).unwrap_or(first_name);
        let hint = nearest(name, names.iter().copied())
            .map_or(String::new(), |near| format!("; did you mean {}?", excerpt(near)));
        Err(format!("the header {} has no column '{name}'{hint}", excerpt(&names.join(","))))
    }

    /// The user's choices, with the header's names filling in what they left out.
    pub fn resolve(&self, header: &Header, sample: Sample) -> Result<Columns, String> {
        let chosen = self.0.each_ref().map(|column| {
            let column = column.as_ref()?;
            column.parse::<u16>().map(usize::from).ok().or_else(|| position(header, column))
        });
        for (index, column) in chosen.iter().enumerate().filter(|(_, column)| column.is_some()) {
            if let Some(other) = chosen[..index].iter().position(|other| other == column) {
                return Err(format!(
                    "--columns gives {} and {} one column",
                    PARTS[other], PARTS[index]
                ));
            }
        }
        let named = |role| header.column(role).filter(|&column| !chosen.contains(&Some(column)));
        let [time, op, offset, size, disk] = chosen;
        let op = op.or(named(Role::Op)).or(named(Role::IsWrite)).or(named(Role::IsRead));
        let needed = |column: Option<usize>, part| {
            column.ok_or_else(|| {
                format!("cannot tell which column holds the {part}; say so, {EXAMPLE}")
            })
        };
        let holds_numbers = |&column: &usize| {
            sample.share(|row| row.get(column).is_some_and(|field| number::label(field).is_some()))
                > 0.5
        };
        Ok(Columns {
            time: time.or(named(Role::Time)),
            op: needed(op, "op")?,
            offset: needed(offset.or(named(Role::Offset)), "offset")?,
            size: needed(size.or(named(Role::Size)), "size")?,
            disk: disk
                .or(named(Role::Disk).filter(holds_numbers))
                .map_or(Disk::Absent, Disk::Number),
        })
    }
}

fn position(header: &Header, name: &str) -> Option<usize> {
    let name = Name::new(name);
    header.0.iter().position(|column| column.joined == name.joined)
}
