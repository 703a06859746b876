//! The constants of the format, and the object with which a stream begins.

use chrono::NaiveDate;

use super::fields::Fields;

pub const MAGIC: &[u8; 8] = b"Nettrace";
pub const SERIALIZER: &[u8; 20] = b"!FastSerialization.1";

/// The bytes that begin and end an object, and the one that stands for no object.
pub const BEGIN_OBJECT: u8 = 5;
pub const END_OBJECT: u8 = 6;
pub const NULL: u8 = 1;

/// The names of the objects' types.
pub const TRACE: &[u8] = b"Trace";
pub const EVENT_BLOCK: &[u8] = b"EventBlock";
pub const METADATA_BLOCK: &[u8] = b"MetadataBlock";
pub const STACK_BLOCK: &[u8] = b"StackBlock";
pub const SEQUENCE_POINT_BLOCK: &[u8] = b"SPBlock";

/// The bit in a block's flags which says that its events have compressed headers.
pub const COMPRESSED: u16 = 1;

/// The bits with which a compressed header says which fields it has. The others are those of the event before.
pub mod has {
    pub const KIND: u8 = 1;
    pub const CAPTURE_THREAD: u8 = 2;
    pub const THREAD: u8 = 4;
    pub const STACK: u8 = 8;
    pub const ACTIVITY: u8 = 16;
    pub const RELATED_ACTIVITY: u8 = 32;
    pub const PAYLOAD_SIZE: u8 = 128;
}

pub const HEADER_SIZE: usize = 48;

/// What holds for a whole stream.
#[derive(Clone)]
pub struct Header {
    pub(super) bytes: [u8; HEADER_SIZE],
    /// The moment at which the stream began, in microseconds since 1970 and in the events' own ticks.
    start_micros: i64,
    pub start_ticks: u64,
    ticks_per_second: u64,
    pub pointer_size: usize,
    pub pid: u32,
    pub processors: u32,
}

impl Header {
    pub(super) fn parse(bytes: [u8; HEADER_SIZE]) -> Option<Self> {
        let mut fields = Fields(&bytes);
        let mut time = [0; 8];
        for part in &mut time {
            *part = u32::from(fields.u16()?);
        }
        let [
            year,
            month,
            _weekday,
            day,
            hour,
            minute,
            second,
            millisecond,
        ] = time;
        let start = NaiveDate::from_ymd_opt(year as i32, month, day)?.and_hms_milli_opt(
            hour,
            minute,
            second,
            millisecond,
        )?;
        Some(Self {
            bytes,
            start_micros: start.and_utc().timestamp_micros(),
            start_ticks: fields.u64()?,
            ticks_per_second: fields.u64().filter(|&ticks| ticks > 0)?,
            pointer_size: fields.u32().filter(|size| [4, 8].contains(size))? as usize,
            pid: fields.u32()?,
            processors: fields.u32()?,
        })
    }

    pub fn seconds(&self, ticks: u64) -> f64 {
        ticks as f64 / self.ticks_per_second as f64
    }

    /// The timestamp that an event would have at a time that is given in microseconds since 1970.
    pub fn ticks_at(&self, micros: i64) -> u64 {
        let seconds = micros.saturating_sub(self.start_micros) as f64 / 1e6;
        let ticks = (seconds * self.ticks_per_second as f64) as i64;
        self.start_ticks.saturating_add_signed(ticks)
    }
}
