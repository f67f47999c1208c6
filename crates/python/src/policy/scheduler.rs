use flashlane_policy::report::Reporter;
use flashlane_policy::scheduling::{self, Candidate, SchedulerPolicy};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyByteArray;

use super::instance::Instance;
use super::victim::Array;

pub struct Scheduler {
    instance: Instance,
    /// Bound once, as it may be called several times for each request.
    choose: Py<PyAny>,
}

impl Scheduler {
    pub fn new(instance: Instance) -> Scheduler {
        let choose = instance.ask(|it| Ok(it.getattr("choose")?.unbind()));
        Scheduler { instance, choose }
    }
}

impl Clone for Scheduler {
    fn clone(&self) -> Scheduler {
        Scheduler::new(self.instance.clone())
    }
}

impl SchedulerPolicy for Scheduler {
    fn choose(&mut self, waiting: scheduling::Waiting<'_>) -> usize {
        let scheduling::Waiting { candidates, die, now_ns, suspend_ns } = waiting;
        self.instance.ask(|policy| {
            let view = Waiting { candidates: candidates.into(), die, now_ns, suspend_ns };
            let answer = self.choose.bind(policy.py()).call1((view,))?;
            let count = candidates.len() as u32;
            Ok(self.instance.index("choose", &answer, "an index into the arrays", count) as usize)
        })
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        Some(&mut self.instance)
    }
}

/// The operations that a die could start, oldest first. Each array is a new one, and may be kept or changed.
#[pyclass(frozen, module = "flashlane.policy")]
pub struct Waiting {
    candidates: Box<[Candidate]>,
    /// The die's number in the drive. The first die stands for a chip whose dies work as one.
    #[pyo3(get)]
    die: u32,
    /// The simulated time.
    #[pyo3(get)]
    now_ns: u64,
    /// How long a read that is chosen would wait for a suspension. It is 0 if none is needed.
    #[pyo3(get)]
    suspend_ns: u64,
}

/// A NumPy type whose elements have so many bytes. Parsing its name for each array would be slow.
struct Dtype<const BYTES: usize>(&'static str, PyOnceLock<Py<PyAny>>);

static WHOLE: Dtype<8> = Dtype("int64", PyOnceLock::new());
static FLAG: Dtype<1> = Dtype("bool", PyOnceLock::new());
static WORD: Dtype<40> = Dtype("U10", PyOnceLock::new());

/// An ASCII word as an element of [`WORD`].
fn word(text: &str) -> [u8; 40] {
    let mut bytes = [0; 40];
    for (place, letter) in bytes.chunks_exact_mut(4).zip(text.bytes()) {
        place.copy_from_slice(&u32::from(letter).to_ne_bytes());
    }
    bytes
}

impl Waiting {
    fn column<'py, const BYTES: usize>(
        &self,
        py: Python<'py>,
        Dtype(name, dtype): &Dtype<BYTES>,
        of: impl Fn(&Candidate) -> [u8; BYTES],
    ) -> Array<'py> {
        static FROM_BUFFER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let parse = || PyResult::Ok(py.import("numpy")?.call_method1("dtype", (*name,))?.unbind());
        let bytes = PyByteArray::new_with(py, BYTES * self.candidates.len(), |bytes| {
            for (place, candidate) in bytes.chunks_exact_mut(BYTES).zip(&self.candidates) {
                place.copy_from_slice(&of(candidate));
            }
            Ok(())
        })?;
        FROM_BUFFER
            .import(py, "numpy", "frombuffer")?
            .call1((bytes, dtype.get_or_try_init(py, parse)?))
    }
}

#[pymethods]
impl Waiting {
    /// `"read"`, `"program"` or `"erase"`.
    #[getter]
    fn op<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.column(py, &WORD, |it| word(it.op_name()))
    }

    /// `"host"`, `"collection"`, `"merge"`, `"wear"`, `"map"`, `"padding"`, `"parity"`, `"fold"` or `"reclaim"`.
    #[getter]
    fn cause<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.column(py, &WORD, |it| word(it.cause))
    }

    /// The number of the tenant that each serves, or -1 for the drive's own work.
    #[getter]
    fn tenant<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.column(py, &WHOLE, |it| it.tenant.map_or(-1, i64::from).to_ne_bytes())
    }

    /// When each reached the flash's queues.
    #[getter]
    fn arrival_ns<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.column(py, &WHOLE, |it| it.arrival_ns.to_ne_bytes())
    }

    /// The time that each still needs, on the channel and in the cells, without waits or retries.
    #[getter]
    fn duration_ns<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.column(py, &WHOLE, |it| it.duration_ns.to_ne_bytes())
    }

    /// Whether each is the program or erase under way, which choosing a read would suspend.
    #[getter]
    fn is_started<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.column(py, &FLAG, |it| [it.is_started.into()])
    }

    /// The object never changes, so a fork can share it.
    fn __deepcopy__(this: Py<Self>, _memo: &Bound<'_, PyAny>) -> Py<Self> {
        this
    }

    fn __len__(&self) -> usize {
        self.candidates.len()
    }
}
