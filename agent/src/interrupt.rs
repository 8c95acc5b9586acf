//! Ctrl-C, and a service manager's request to stop.

use std::{io, process, thread};

use tokio::sync::watch;

/// Turns true at the first request to stop, so that files and radios can be closed. A second ends the process at once.
pub fn watch() -> io::Result<watch::Receiver<bool>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let entered = runtime.enter();
    #[cfg(unix)]
    let (mut ctrl_c, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut ctrl_c, mut terminate) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    drop(entered);

    let (tell, interrupted) = watch::channel(false);
    thread::spawn(move || {
        runtime.block_on(async {
            loop {
                tokio::select! {
                    _ = ctrl_c.recv() => {}
                    _ = terminate.recv() => {}
                }
                if tell.send_replace(true) {
                    process::exit(130);
                }
            }
        })
    });
    Ok(interrupted)
}
