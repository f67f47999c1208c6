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

/// They concern the host, its files, the data's content or fio's output, and no request.
const PASSED_OVER: &str = "\
    description filetype filename_format unique_filename lockfile opendir openfiles \
    file_service_type fallocate fadvise_hint overwrite invalidate atomic sync create_serialize \
    create_fsync create_on_open allow_file_create allow_mounted_write pre_read unlink \
    unlink_each_loop end_fsync fsync_on_close end_syncfs iodepth_batch iodepth_batch_complete_min \
    iodepth_batch_complete_max serialize_overlap io_submit_mode randrepeat softrandommap \
    random_generator rwmixcycle clocksource mem iomem_align lockmem hugepage-size comm nice prio \
    prioclass priohint ioscheduler thinktime_spin thinktime_blocks_type rate_min rate_iops_min \
    rate_cycle rate_ignore_thinktime max_latency latency_window latency_percentile latency_run \
    cpumask cpus_allowed cpus_allowed_policy numa_cpu_nodes numa_mem_policy gpu_dev_id thread \
    threads uid gid cgroup cgroup_nodelete cgroup_weight exitall_on_error exit_what new_group \
    continue_on_error ignore_error error_dump per_job_logs write_iolog write_bw_log write_lat_log \
    write_iops_log write_hist_log block_error_percentiles bwavgtime iopsavgtime group_reporting \
    stats zero_buffers refill_buffers scramble_buffers buffer_pattern clat_percentiles \
    lat_percentiles slat_percentiles percentile_list significant_figures disk_util gtod_reduce \
    gtod_cpu job_start_clock_id unified_rw_reporting unit_base verifysort verifysort_nr \
    experimental_verify trim_verify_zero flow_id flow_sleep flow_watermark ss_dur ss_ramp \
    ss_interval spr_num_regions spr_op spr_cs ignore_zone_limits recover_zbd_write_error \
    write_zone_remainder hipri hipri_percentage fixedbufs registerfiles sqthread_poll \
    sqthread_poll_cpu nonvectored uncached nowait force_async cmd_type cdb_len md_per_io_size \
    pi_act pi_chk apptag apptag_mask deac readfua userspace_reap libaio_vectored thp \
    no_completion_thread skip_bad initiator uri nfs_url clustername clientname rbdname pool conf \
    busy_poll volume brick gpu_dev_ids cuda_io rocm_io spdk_conf spdk_json_conf spdk_mem \
    spdk_single_seg mem_size_mb shm_id enable_sgl hostnqn";
const PASSED_OVER_PREFIXES: [&str; 11] = [
    "log_",
    "disable_",
    "verify_",
    "buffer_compress_",
    "dedupe_",
    "cmdprio",
    "steadystate_",
    "xnvme_",
    "libblkio_",
    "replay_",
    "merge_blktrace_",
];

/// They would change the requests, unless they are 0 or `none`.
const UNSUPPORTED: &str = "\
    fsync fdatasync write_barrier sync_file_range writefua iodepth_low bs_unaligned bs_is_seq_rand \
    file_append num_range sprandom random_sequence_stride percentage_sequential ramp_size \
    verify_only verify_backlog trim_percentage trim_backlog trim_backlog_batch read_iolog \
    read_iolog_chunked thinkcycles thinktime_iotime latency_target create_only profile flow \
    steadystate sg_write_mode stream_id verify_mode read_mode initial_zone_reset";

/// Engines that make no requests of a drive.
pub const IDLE_ENGINES: &str = "\
    cpuio exec net netsplice rdma falloc ftruncate e4defrag filecreate filestat filedelete \
    dircreate dirstat dirdelete";
/// Engines that wait for each request.
pub const SYNCHRONOUS_ENGINES: &str = "sync psync vsync pvsync pvsync2 mmap splice";

pub fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

pub fn canonical(key: &str) -> &str {
    ALIASES.iter().find(|&&(alias, _)| alias == key).map_or(key, |&(_, name)| name)
}

pub fn is_unsupported(key: &str) -> bool {
    is_among(key, UNSUPPORTED)
}

pub fn is_passed_over(key: &str) -> bool {
    let has_prefix = PASSED_OVER_PREFIXES.iter().any(|prefix| key.starts_with(prefix));
    !is_unsupported(key) && (has_prefix || is_among(key, PASSED_OVER))
}

pub fn other_names() -> impl Iterator<Item = &'static str> {
    let aliases = ALIASES.into_iter().map(|(alias, _)| alias);
    PASSED_OVER.split_whitespace().chain(UNSUPPORTED.split_whitespace()).chain(aliases)
}
