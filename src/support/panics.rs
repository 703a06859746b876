//! Reports panics in the log.

/// Sends every later panic to the log, in place of standard error. Nothing changes while the log is off.
///
/// A formatted message is left out, because it may quote a value from a debugged program.
pub fn log_panics() {
    if !log::log_enabled!(log::Level::Error) {
        return;
    }
    std::panic::set_hook(Box::new(|panic| {
        let place = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        match panic.payload().downcast_ref::<&'static str>() {
            Some(message) => log::error!("internal error at {place}: {message}"),
            None => log::error!("internal error at {place}"),
        }
    }));
}
