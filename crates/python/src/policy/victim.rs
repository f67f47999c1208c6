use flashlane_base::{Diagnostic, Error};
use flashlane_policy::report::{Reporter, fail};
use flashlane_policy::victim::{Candidates, VictimPolicy, Watchdog};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyByteArray;

use super::instance::Instance;

#[derive(Clone)]
pub struct Victim {
    instance: Instance,
    watchdog: Watchdog,
}

impl Victim {
    pub fn new(instance: Instance) -> Victim {
        Victim { instance, watchdog: Watchdog::default() }
    }
}

impl VictimPolicy for Victim {
    fn choose(&mut self, candidates: &mut Candidates<'_>) -> u32 {
        let victim = self.instance.ask(|policy| {
            let view = Bound::new(policy.py(), Blocks::copy_of(candidates))?;
            let answer = policy.call_method1(intern!(policy.py(), "choose"), (&view,))?;
            let full = &view.get().full;
            let index = self.instance.index(
                "choose",
                &answer,
                "an index into the arrays",
                full.len() as u32,
            );
            Ok(full[index as usize].0)
        });
        if !self.watchdog.allows(candidates, victim) {
            let name = &self.instance.name;
            let problem =
                format!("the policy {name} keeps choosing blocks without an invalid page");
            fail(Error::failed(Diagnostic::new("policy-stops-progress", problem).remedy(
                "collecting those frees nothing, so choose among those with blocks.invalid > 0",
            )));
        }
        victim
    }

    fn equivalent_choices(&self) -> Option<f64> {
        self.instance.ask(|policy| {
            let answer = policy.getattr("equivalent_choices")?;
            match answer.extract::<Option<f64>>() {
                Ok(choices) if choices.is_none_or(|it| it >= 1.0) => Ok(choices),
                _ => self.instance.refuse("equivalent_choices", &answer, "1 or more, or None"),
            }
        })
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        Some(&mut self.instance)
    }
}

/// The full blocks that GC may take. Each array is a new one, and may be kept or changed.
#[pyclass(frozen, module = "flashlane.policy")]
pub struct Blocks {
    /// The full blocks, each with its invalid pages. The other tables are indexed by block.
    full: Vec<(u32, u32)>,
    filled_at: Vec<u64>,
    erases: Vec<u32>,
    streams: Vec<u8>,
    now: u64,
    /// The pages of a block, or the units of a superblock.
    #[pyo3(get)]
    pages: u32,
    /// The plane that collects; 0 for superblocks.
    #[pyo3(get)]
    plane: u32,
}

impl Blocks {
    fn copy_of(candidates: &Candidates<'_>) -> Blocks {
        let mut full = Vec::with_capacity(candidates.filled_at.len());
        full.extend(candidates.blocks().map(|it| (it, candidates.invalid_pages(it))));
        Blocks {
            full,
            filled_at: candidates.filled_at.into(),
            erases: candidates.erases.into(),
            streams: candidates.streams.into(),
            now: candidates.now,
            pages: candidates.pages_per_block,
            plane: candidates.plane,
        }
    }

    fn column<'py>(&self, py: Python<'py>, of: impl Fn(usize, u32) -> u64) -> Array<'py> {
        array(py, self.full.iter().map(|&(block, invalid)| of(block as usize, invalid)))
    }
}

pub type Array<'py> = PyResult<Bound<'py, PyAny>>;

/// A NumPy array of `int64` that owns its memory.
pub fn array(py: Python<'_>, values: impl ExactSizeIterator<Item = u64>) -> Array<'_> {
    static FROM_BUFFER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let bytes = PyByteArray::new_with(py, 8 * values.len(), |bytes| {
        for (place, value) in bytes.chunks_exact_mut(8).zip(values) {
            place.copy_from_slice(&value.to_ne_bytes());
        }
        Ok(())
    })?;
    FROM_BUFFER.import(py, "numpy", "frombuffer")?.call1((bytes, intern!(py, "int64")))
}

#[pymethods]
impl Blocks {
    /// The pages that collecting each would move.
    #[getter]
    fn valid<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.column(py, |_, invalid| (self.pages - invalid).into())
    }

    /// The pages that collecting each would win back.
    #[getter]
    fn invalid<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.column(py, |_, invalid| invalid.into())
    }

    /// How long ago each filled, in pages that its plane has programmed since.
    #[getter]
    fn age<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.column(py, |block, _| self.now - self.filled_at[block])
    }

    /// How often each has been erased since the run began.
    #[getter]
    fn erases<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.column(py, |block, _| self.erases[block].into())
    }

    /// The stream that filled each.
    #[getter]
    fn stream<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.column(py, |block, _| self.streams[block].into())
    }

    /// The number of each within its plane, or that of the superblock.
    #[getter]
    fn number<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.column(py, |block, _| block as u64)
    }

    /// The object never changes, so a fork can share it.
    fn __deepcopy__(this: Py<Self>, _memo: &Bound<'_, PyAny>) -> Py<Self> {
        this
    }

    fn __len__(&self) -> usize {
        self.full.len()
    }
}
