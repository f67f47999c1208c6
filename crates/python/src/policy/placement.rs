use flashlane_base::Lpn;
use flashlane_policy::placement::{PlacementPolicy, UnitWrite};
use flashlane_policy::report::Reporter;
use pyo3::prelude::*;

use super::instance::Instance;

pub struct Placement {
    instance: Instance,
    streams: u32,
    /// Bound once, as they are called for every unit.
    on_write: Py<PyAny>,
    on_move: Py<PyAny>,
    takes_old_stream: bool,
    initial_streams: Option<[u8; 2]>,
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
            instance,
        }
    }

    #[inline]
    fn stream(&self, method: &str, answer: &Bound<'_, PyAny>) -> u8 {
        self.instance.index(method, answer, "one of its streams", self.streams) as u8
    }
}

impl Clone for Placement {
    fn clone(&self) -> Placement {
        Placement {
            initial_streams: self.initial_streams,
            ..Placement::new(self.instance.clone(), self.streams)
        }
    }
}

impl PlacementPolicy for Placement {
    fn on_write(&mut self, UnitWrite { lpn, now, hint, old_stream }: UnitWrite) -> u8 {
        self.instance.ask(|policy| {
            let on_write = self.on_write.bind(policy.py());
            let answer = match self.takes_old_stream {
                true => on_write.call1((lpn.0, now, hint, old_stream))?,
                false => on_write.call1((lpn.0, now, hint))?,
            };
            Ok(self.stream("on_write", &answer))
        })
    }

    fn on_move(&mut self, lpn: Lpn, now: u64, stream: u8) -> u8 {
        self.instance.ask(|policy| {
            Ok(self.stream("on_move", &self.on_move.bind(policy.py()).call1((lpn.0, now, stream))?))
        })
    }

    fn on_collect(&mut self, stream: u8, lifespan: u64) {
        self.instance.ask(|it| it.call_method1("on_collect", (stream, lifespan)).map(drop));
    }

    fn initial_streams(&self) -> Option<[u8; 2]> {
        self.initial_streams
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        Some(&mut self.instance)
    }
}
