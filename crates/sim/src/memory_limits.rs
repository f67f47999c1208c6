//! The memory that the machine, a container or a batch job leaves to this process.

use std::path::Path;

/// Where a version of cgroups keeps the limit of a group, and what the group's processes hold.
struct Cgroups {
    controller: &'static str,
    mount: &'static str,
    limit_file: &'static str,
    /// The line of `memory.stat` for what cannot be dropped as cached files can.
    held_field: &'static str,
}

const CGROUPS: [Cgroups; 2] = [
    Cgroups {
        controller: "",
        mount: "/sys/fs/cgroup",
        limit_file: "memory.max",
        held_field: "anon ",
    },
    Cgroups {
        controller: "memory",
        mount: "/sys/fs/cgroup/memory",
        limit_file: "memory.limit_in_bytes",
        held_field: "total_rss ",
    },
];
/// Version 1 writes "no limit" as a number above this.
const NO_LIMIT_BYTES: u64 = 1 << 60;

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The memory that this process may still take, where the system says.
pub fn available_bytes() -> Option<u64> {
    available_in(&|path| std::fs::read_to_string(path).ok(), &|name| std::env::var(name).ok())
}

/// The number on the line that starts with `name`.
fn field(text: Option<&str>, name: &str) -> Option<u64> {
    text?.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

fn available_in(file: Lookup, variable: Lookup) -> Option<u64> {
    let status = file("/proc/self/status");
    let [resident, mapped] =
        ["VmRSS:", "VmSize:"].map(|it| field(status.as_deref(), it).unwrap_or(0) << 10);
    let address_space = field(file("/proc/self/limits").as_deref(), "Max address space");
    let limits = [
        field(file("/proc/meminfo").as_deref(), "MemAvailable:").map(|kib| kib << 10),
        address_space.map(|it| it.saturating_sub(mapped)),
        slurm_bytes(variable).map(|it| it.saturating_sub(resident)),
    ];
    let groups = file("/proc/self/cgroup").unwrap_or_default();
    let in_groups = CGROUPS.iter().map(|it| it.left_bytes(&groups, resident, file));
    limits.into_iter().chain(in_groups).flatten().min()
}

/// Slurm may enforce a job's memory by watching it, without a cgroup. 0 is the whole node.
fn slurm_bytes(variable: Lookup) -> Option<u64> {
    let number = |name| variable(name)?.parse::<u64>().ok();
    let for_cpus = || number("SLURM_MEM_PER_CPU")?.checked_mul(number("SLURM_CPUS_ON_NODE")?);
    number("SLURM_MEM_PER_NODE").or_else(for_cpus).filter(|&mib| mib > 0)?.checked_mul(1 << 20)
}

impl Cgroups {
    /// The least that our group and those above it have left. A job's limit is above its step.
    fn left_bytes(&self, groups: &str, resident_bytes: u64, file: Lookup) -> Option<u64> {
        let mut lines = groups.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let (_, own) = lines.find(|it| it.0.split(',').any(|name| name == self.controller))?;
        let left = |group: &Path| {
            let read = |name| file(&format!("{}{}", self.mount, group.join(name).display()));
            let limit =
                field(read(self.limit_file).as_deref(), "").filter(|&it| it < NO_LIMIT_BYTES)?;
            let held = field(read("memory.stat").as_deref(), self.held_field);
            Some(limit.saturating_sub(held.unwrap_or(resident_bytes)))
        };
        Path::new(own).ancestors().filter_map(left).min()
    }
}

#[cfg(test)]
mod tests {
    use super::available_in;

    /// In MiB, on a machine with 64 GiB free, for a process of 100 MiB.
    fn available_mib(facts: &[(&str, &str)]) -> u64 {
        let machine = [
            ("/proc/meminfo", "MemTotal: 99999999 kB\nMemAvailable: 67108864 kB"),
            ("/proc/self/status", "VmSize: 204800 kB\nVmRSS: 102400 kB"),
        ];
        let find =
            |name: &str| Some(facts.iter().chain(&machine).find(|it| it.0 == name)?.1.into());
        available_in(&find, &find).unwrap() >> 20
    }

    #[test]
    fn the_limit_of_a_job_above_our_own_group_counts_in_both_versions() {
        let version_1 = [
            ("/proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/slurm/job_7/step_0\n0::/"),
            (
                "/sys/fs/cgroup/memory/slurm/job_7/step_0/memory.limit_in_bytes",
                "9223372036854771712",
            ),
            ("/sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes", "2147483648\n"),
            ("/sys/fs/cgroup/memory/slurm/job_7/memory.stat", "rss 0\ntotal_rss 1073741824"),
        ];
        assert_eq!(available_mib(&version_1), 1024);
        let version_2 = [
            ("/proc/self/cgroup", "0::/job_7/step_0"),
            ("/sys/fs/cgroup/job_7/step_0/memory.max", "max"),
            ("/sys/fs/cgroup/job_7/memory.max", "1073741824"),
        ];
        assert_eq!(available_mib(&version_2), 924);
    }

    #[test]
    fn a_container_sees_its_own_group_at_the_top() {
        let limit = ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912");
        assert_eq!(available_mib(&[("/proc/self/cgroup", "4:memory:/docker/0a1b"), limit]), 412);
    }

    #[test]
    fn slurm_gives_memory_for_the_node_or_for_each_cpu() {
        assert_eq!(available_mib(&[("SLURM_MEM_PER_NODE", "4000")]), 3900);
        assert_eq!(
            available_mib(&[("SLURM_MEM_PER_CPU", "500"), ("SLURM_CPUS_ON_NODE", "4")]),
            1900
        );
        assert_eq!(available_mib(&[("SLURM_MEM_PER_NODE", "0")]), 65_536);
    }
}
