//! Notices that the client's process has ended, in case another process keeps stdin open.

/// Calls `ended` when the process ends. A process that cannot be seen, as from inside a
/// container, is not watched.
#[cfg(target_os = "linux")]
pub fn on_process_end(process: u32, ended: impl FnOnce() + Send + 'static) {
    use rustix::event::{PollFd, PollFlags, poll};
    use rustix::process::{Pid, PidfdFlags, pidfd_open};

    let pid = i32::try_from(process).ok().and_then(Pid::from_raw);
    let Some(handle) = pid.and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok()) else {
        return;
    };
    std::thread::spawn(move || {
        if rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&handle, PollFlags::IN)], None))
            .is_ok()
        {
            ended();
        }
    });
}

/// On other systems, the server notices only that stdin has been closed.
#[cfg(not(target_os = "linux"))]
pub fn on_process_end(_process: u32, _ended: impl FnOnce() + Send + 'static) {}
