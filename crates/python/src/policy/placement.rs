use flashlane_base::Lpn;
use flashlane_policy::placement::{PlacementPolicy, UnitWrite};
use flashlane_policy::report::Reporter;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;

use super::instance::Instance;

type Answer<'py> = PyResult<Bound<'py, PyAny>>;

pub struct Placement {
    instance: Instance,
    streams: u32,
    /// Bound once, as they are called for every unit.
    on_write: Py<PyAny>,
    on_move: Py<PyAny>,
    takes_old_stream: bool,
    initial_streams: Option<[u8; 2]>,
    /// Whether it has been spared the initial data without asking for that.
    missed_initial_data: bool,
}

impl Placement {
    pub fn new(instance: Instance, streams: u32) -> Placement {
        let method = |name| instance.ask(|it| Ok(it.getattr(name)?.unbind()));
        let initial_streams = instance.ask(|policy| {
            let answer = policy.getattr("initial_streams")?;
            match answer.extract::<Option<[u8; 2]>>() {
                Ok(pair) if pair.iter().flatten().all(|&it| u32::from(it) < streams) => Ok(pair),
                _ => instance.refuse("initial_streams", &answer, "two of its streams, or None"),
            }
        });
        Placement {
            streams,
            on_write: method("on_write"),
            on_move: method("on_move"),
            takes_old_stream: instance.ask(|it| it.call_method0("_takes_old_stream")?.extract()),
            initial_streams,
            missed_initial_data: false,
            instance,
        }
    }

    #[inline]
    fn call_on_write<'py>(&self, py: Python<'py>, write: UnitWrite) -> Answer<'py> {
        let UnitWrite { lpn, now, hint, old_stream } = write;
        match self.takes_old_stream {
            true => self.on_write.bind(py).call1((lpn.0, now, hint, old_stream)),
            false => self.on_write.bind(py).call1((lpn.0, now, hint)),
        }
    }

    /// A policy may look up what it noted when a unit was written. If that was in the initial state,
    /// it now hears of the write, as made at the time of the LPN, and is asked again.
    #[inline]
    fn about_unit<'py>(
        &self,
        py: Python<'py>,
        lpn: Lpn,
        ask: impl Fn() -> Answer<'py>,
    ) -> Answer<'py> {
        match ask() {
            Err(error) if self.missed_initial_data && error.is_instance_of::<PyKeyError>(py) => {
                self.call_on_write(py, first_write(lpn)).and_then(|_| ask())
            }
            answer => answer,
        }
    }

    #[inline]
    fn stream(&self, method: &str, answer: &Bound<'_, PyAny>) -> u8 {
        self.instance.index(method, answer, "one of its streams", self.streams) as u8
    }
}

fn first_write(lpn: Lpn) -> UnitWrite {
    UnitWrite { lpn, now: lpn.0, hint: 0, old_stream: None }
}

impl Clone for Placement {
    fn clone(&self) -> Placement {
        Placement {
            initial_streams: self.initial_streams,
            missed_initial_data: self.missed_initial_data,
            ..Placement::new(self.instance.clone(), self.streams)
        }
    }
}

impl PlacementPolicy for Placement {
    fn on_write(&mut self, write: UnitWrite) -> u8 {
        self.instance.ask(|policy| {
            let py = policy.py();
            let answer = self.about_unit(py, write.lpn, || self.call_on_write(py, write))?;
            Ok(self.stream("on_write", &answer))
        })
    }

    fn on_move(&mut self, lpn: Lpn, now: u64, stream: u8) -> u8 {
        self.instance.ask(|policy| {
            let ask = || self.on_move.bind(policy.py()).call1((lpn.0, now, stream));
            Ok(self.stream("on_move", &self.about_unit(policy.py(), lpn, ask)?))
        })
    }

    fn on_collect(&mut self, stream: u8, lifespan: u64) {
        self.instance.ask(|it| it.call_method1("on_collect", (stream, lifespan)).map(drop));
    }

    fn initial_streams(&self) -> Option<[u8; 2]> {
        self.initial_streams
    }

    fn find_initial_streams(&mut self) {
        if self.initial_streams.is_none() {
            let written = self.on_write(first_write(Lpn(0)));
            self.initial_streams = Some([written, self.on_move(Lpn(0), 1, written)]);
            self.missed_initial_data = true;
        }
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        Some(&mut self.instance)
    }
}
