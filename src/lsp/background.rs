//! Keeps the server's slow work from slowing down the editor.

/// Drops `value` on another thread. Freeing a large history would otherwise delay a hover.
pub fn drop_in_background(value: impl Send + 'static) {
    std::thread::spawn(move || drop(value));
}

/// Makes the server use less memory and yield the processor, at some cost in speed. It runs all day
/// beside other programs.
pub fn limit_resource_use() -> Result<(), rayon::ThreadPoolBuildError> {
    // Return freed memory to the system at once.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    rayon::ThreadPoolBuilder::new().start_handler(|_| lower_thread_priority()).build_global()
}

/// Lowers the priority of the calling thread. Scans use all cores, and must not hold up the editor
/// or our answers to it.
pub fn lower_thread_priority() {
    // On other systems, `nice` would affect the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}
