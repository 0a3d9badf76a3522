//! Standard output, written by a thread of its own.
//!
//! tokio's `Stdout` hands each write and each flush to a pool thread. While a scan uses all cores,
//! every such handover has to wait for one, which makes hovers too slow.

use std::io::{self, Write};
use std::pin::Pin;
use std::sync::mpsc::{self, Sender};
use std::task::{Context, Poll};

use tokio::io::AsyncWrite;
use tokio::sync::oneshot;

pub struct Stdout(Sender<Vec<u8>>);

impl Stdout {
    /// Starts the thread. The receiver gets a result once this `Stdout` has been dropped and
    /// everything is written, or as soon as a write fails.
    pub fn start() -> (Self, oneshot::Receiver<io::Result<()>>) {
        let ((sender, chunks), (ended, end)) = (mpsc::channel::<Vec<u8>>(), oneshot::channel());
        std::thread::spawn(move || {
            let mut stdout = io::stdout();
            let write = |chunk: Vec<u8>| stdout.write_all(&chunk).and_then(|()| stdout.flush());
            drop(ended.send(chunks.into_iter().try_for_each(write)));
        });
        (Self(sender), end)
    }
}

impl AsyncWrite for Stdout {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let sent = self.0.send(bytes.to_vec()).map_err(|_| io::ErrorKind::BrokenPipe.into());
        Poll::Ready(sent.map(|()| bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
