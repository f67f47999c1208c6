use flashlane_base::Lpn;
use flashlane_policy::cache::{CachePolicy, PageUse};
use flashlane_policy::report::Reporter;
use pyo3::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::instance::Instance;

/// Bound once, as they are called for every page.
struct Methods {
    on_insert: Py<PyAny>,
    on_hit: Py<PyAny>,
    /// `None` if the class does not define it.
    on_remove: Option<Py<PyAny>>,
    evict: Py<PyAny>,
}

impl Methods {
    fn of(instance: &Instance) -> Methods {
        let method = |name| instance.ask(|it| Ok(it.getattr(name)?.unbind()));
        Methods {
            on_insert: method("on_insert"),
            on_hit: method("on_hit"),
            on_remove: instance.defines("on_remove").then(|| method("on_remove")),
            evict: method("evict"),
        }
    }
}

pub struct Cache {
    instance: Instance,
    methods: Methods,
    cached: FxHashSet<Lpn>,
    /// How often each page has been dropped without the policy's knowledge. It may name the page that
    /// often in vain.
    unheard_drops: FxHashMap<Lpn, u64>,
}

impl Cache {
    pub fn new(instance: Instance) -> Cache {
        let (cached, unheard_drops) = Default::default();
        Cache { methods: Methods::of(&instance), instance, cached, unheard_drops }
    }

    #[inline]
    fn tell(&self, method: &Py<PyAny>, PageUse { lpn, tenant, is_write }: PageUse) {
        let tenant = if tenant == flashlane_workload::NO_TENANT { -1 } else { i32::from(tenant) };
        self.instance.ask(|it| method.bind(it.py()).call1((lpn.0, tenant, is_write)).map(drop));
    }
}

impl Clone for Cache {
    fn clone(&self) -> Cache {
        Cache {
            cached: self.cached.clone(),
            unheard_drops: self.unheard_drops.clone(),
            ..Cache::new(self.instance.clone())
        }
    }
}

impl CachePolicy for Cache {
    fn on_insert(&mut self, used: PageUse) {
        self.cached.insert(used.lpn);
        self.tell(&self.methods.on_insert, used);
    }

    fn on_hit(&mut self, used: PageUse) {
        self.tell(&self.methods.on_hit, used);
    }

    fn on_remove(&mut self, lpn: Lpn) {
        self.cached.remove(&lpn);
        match &self.methods.on_remove {
            Some(method) => self.instance.ask(|it| method.bind(it.py()).call1((lpn.0,)).map(drop)),
            None => *self.unheard_drops.entry(lpn).or_default() += 1,
        }
    }

    fn evict(&mut self) -> Lpn {
        self.instance.ask(|policy| {
            loop {
                let answer = self.methods.evict.bind(policy.py()).call0()?;
                let lpn = answer.extract().ok().map(Lpn);
                if let Some(lpn) = lpn.filter(|lpn| self.cached.remove(lpn)) {
                    return Ok(lpn);
                }
                match lpn.and_then(|lpn| self.unheard_drops.get_mut(&lpn)) {
                    Some(drops @ 1..) => *drops -= 1,
                    _ => self.instance.refuse(
                        "evict",
                        &answer,
                        "the LPN of a page that is cached, and must itself forget that page",
                    ),
                }
            }
        })
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        Some(&mut self.instance)
    }
}
