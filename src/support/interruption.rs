//! Learns that the user or the system wants this process to end, so that it can finish its work first.

use anyhow::Result;

use super::sync::Cancel;

/// Installs the handlers for Ctrl+C and for termination, and gives a future that is ready at either.
pub fn asked_to_end() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interruption, mut termination) = {
        use tokio::signal::unix::{SignalKind, signal};
        (
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        )
    };
    #[cfg(windows)]
    let (mut interruption, mut termination) = {
        use tokio::signal::windows::{ctrl_c, ctrl_close};
        (ctrl_c()?, ctrl_close()?)
    };
    Ok(async move {
        tokio::select! {
            _ = termination.recv() => {}
            _ = interruption.recv() => {}
        }
    })
}

/// The same for code that blocks. A second request ends the process at once.
pub fn cancel_when_asked_to_end() -> Result<Cancel> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let first = runtime.block_on(async { asked_to_end() })?;
    let cancel = Cancel::default();
    let shared = cancel.clone();
    std::thread::spawn(move || {
        runtime.block_on(async {
            first.await;
            shared.cancel();
            if let Ok(second) = asked_to_end() {
                second.await;
                std::process::exit(1);
            }
        });
    });
    Ok(cancel)
}
