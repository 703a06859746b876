//! Server-sent events, as HTML's standard defines them.

use std::time::Duration;

/// Reads a stream line by line.
#[derive(Default)]
pub struct Events {
    /// The data of the event that is being read.
    data: Option<String>,
    /// The id of the event that is being read.
    id: Option<String>,
    /// The id of the last whole event that had one, from which a broken stream is resumed.
    pub last_id: Option<String>,
    /// How long the server wants a client to wait before it resumes.
    pub retry: Option<Duration>,
}

impl Events {
    /// Takes the next line of the stream. Gives an event's data at the empty line that ends the event.
    pub fn read(&mut self, line: &str) -> Option<String> {
        if line.is_empty() {
            if self.id.is_some() {
                self.last_id = self.id.take();
            }
            return self.data.take();
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match (field, &mut self.data) {
            ("data", Some(data)) => data.extend(["\n", value]),
            ("data", None) => self.data = Some(value.to_owned()),
            ("id", _) => self.id = Some(value.to_owned()),
            ("retry", _) => {
                if let Ok(milliseconds) = value.parse() {
                    self.retry = Some(Duration::from_millis(milliseconds));
                }
            }
            _ => {}
        }
        None
    }

    /// Ends a stream, and gives the data of an event that it has left unfinished.
    pub fn finish(&mut self) -> Option<String> {
        self.id = None;
        self.data.take()
    }
}
