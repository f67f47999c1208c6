//! The names of fio's options: their aliases, and those that are passed over or refused.

const ALIASES: [(&str, &str); 22] = [
    ("readwrite", "rw"),
    ("blocksize", "bs"),
    ("blocksize_range", "bsrange"),
    ("ba", "blockalign"),
    ("io_limit", "io_size"),
    ("fileoffset", "offset"),
    ("fill_fs", "fill_device"),
    ("nr_files", "nrfiles"),
    ("timeout", "runtime"),
    ("wait_for_previous", "stonewall"),
    ("data_placement", "dataplacement"),
    ("fdp_pli", "plids"),
    ("fdp_pli_select", "plid_select"),
    ("ratemin", "rate_min"),
    ("ratecycle", "rate_cycle"),
    ("ss", "steadystate"),
    ("blocksize_unaligned", "bs_unaligned"),
    ("allrandrepeat", "randrepeat"),
    ("iodepth_batch_submit", "iodepth_batch"),
    ("iodepth_batch_complete", "iodepth_batch_complete_min"),
    ("iomem", "mem"),
    ("mem_align", "iomem_align"),
];

/// Options for the host, its file system, the data's content or fio's output. No request changes.
const PASSED_OVER: &str = "\
    name description direct buffered exec_prerun exec_postrun unique_filename fallocate \
    fadvise_hint overwrite invalidate atomic create_serialize create_fsync create_on_open \
    allow_file_create allow_mounted_write unlink unlink_each_loop iodepth_batch \
    iodepth_batch_complete_max serialize_overlap softrandommap rwmixcycle clocksource mem \
    iomem_align lockmem hugepage-size comm nice prio prioclass priohint ioscheduler \
    thinktime_spin rate_cycle latency_window latency_percentile latency_run cpumask cpus_allowed \
    cpus_allowed_policy numa_cpu_nodes numa_mem_policy gpu_dev_id thread threads uid gid cgroup \
    cgroup_nodelete cgroup_weight exitall_on_error continue_on_error ignore_error error_dump \
    per_job_logs write_iolog read_iolog_chunked write_bw_log write_lat_log write_iops_log \
    write_hist_log block_error_percentiles bwavgtime iopsavgtime group_reporting stats \
    zero_buffers refill_buffers scramble_buffers buffer_pattern clat_percentiles lat_percentiles \
    slat_percentiles percentile_list significant_figures disk_util gtod_reduce gtod_cpu \
    job_start_clock_id unified_rw_reporting unit_base verifysort verifysort_nr trim_verify_zero \
    flow_id flow_sleep flow_watermark ss_dur ss_ramp ss_interval spr_num_regions spr_op spr_cs \
    ignore_zone_limits recover_zbd_write_error write_zone_remainder hipri hipri_percentage \
    fixedbufs registerfiles sqthread_poll sqthread_poll_cpu nonvectored uncached nowait \
    force_async cmd_type cdb_len md_per_io_size pi_act pi_chk apptag apptag_mask deac \
    userspace_reap libaio_vectored thp no_completion_thread skip_bad initiator uri nfs_url \
    clustername clientname rbdname pool conf busy_poll volume brick gpu_dev_ids cuda_io rocm_io \
    spdk_conf spdk_json_conf spdk_mem spdk_single_seg mem_size_mb shm_id enable_sgl hostnqn \
    sync_file_range write_barrier readfua";
const PASSED_OVER_PREFIXES: [&str; 10] = [
    "log_",
    "disable_",
    "verify_",
    "buffer_compress_",
    "dedupe_",
    "cmdprio",
    "steadystate_",
    "xnvme_",
    "libblkio_",
    "merge_blktrace_",
];

/// Options that make fio fail a job that is too slow.
pub const GUARDS: &str = "rate_min rate_iops_min max_latency";

/// Options that would change the requests, unless they are off.
const UNSUPPORTED: &str = "\
    bs_unaligned bs_is_seq_rand file_append opendir lockfile pre_read num_range sprandom \
    random_sequence_stride percentage_sequential ramp_size verify_only verify_backlog \
    verify_state_load experimental_verify trim_percentage trim_backlog trim_backlog_batch \
    replay_scale replay_align replay_skip merge_blktrace_file thinkcycles thinktime_iotime \
    latency_target create_only profile flow steadystate sg_write_mode stream_id verify_mode \
    read_mode initial_zone_reset";
/// The defaults of those whose default is neither 0 nor `none`.
const DEFAULTS: &str =
    "num_range=1 replay_scale=1 sg_write_mode=write verify_mode=read read_mode=read";

/// Engines that make no requests of a drive.
pub const IDLE_ENGINES: &str = "\
    cpuio exec net netsplice rdma falloc ftruncate e4defrag filecreate filestat filedelete \
    dircreate dirstat dirdelete";
/// Engines that wait for each request.
pub const SYNCHRONOUS_ENGINES: &str = "\
    sync psync vsync pvsync pvsync2 mmap splice libzbc libiscsi libpmem pmemblk dev-dax mtd gfapi \
    http libhdfs libcufile libhipfile ime_psync ime_psyncv";
/// Other engines that wait for each trim.
pub const TRIM_WAITING_ENGINES: &str = "libaio posixaio io_uring";
/// Engines that address a device, and never a file.
pub const DEVICE_ENGINES: &str = "io_uring_cmd sg libzbc xnvme spdk spdk_bdev nbd rbd mtd dev-dax";

pub fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

pub fn canonical(key: &str) -> &str {
    ALIASES.iter().find(|&&(alias, _)| alias == key).map_or(key, |&(_, name)| name)
}

pub fn is_unsupported(key: &str) -> bool {
    is_among(key, UNSUPPORTED)
}

pub fn is_off(key: &str, value: &str) -> bool {
    ["0", "none"].contains(&value) || is_among(&format!("{key}={value}"), DEFAULTS)
}

pub fn is_passed_over(key: &str) -> bool {
    let has_prefix = PASSED_OVER_PREFIXES.iter().any(|prefix| key.starts_with(prefix));
    has_prefix || [PASSED_OVER, GUARDS].iter().any(|names| is_among(key, names))
}

pub fn other_names() -> impl Iterator<Item = &'static str> {
    let aliases = ALIASES.into_iter().map(|(alias, _)| alias);
    [PASSED_OVER, GUARDS, UNSUPPORTED].into_iter().flat_map(str::split_whitespace).chain(aliases)
}
