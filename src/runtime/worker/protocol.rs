//! What the server and a worker say to each other, as one JSON value a line.
//!
//! The server sends a [`Call`], inside the envelope that lists all the requests which that kind of worker takes.
//! The worker sends [`Report`]s: one answer to each call, and events, progress and log records at any time.

use std::marker::PhantomData;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::runtime::model::{Notice, Request, Stop};
use crate::runtime::problem::Message;
use crate::runtime::recording::Entry;

/// A request, and the means to answer it.
#[derive(Serialize, Deserialize)]
pub struct Call<R: Request> {
    pub request: R,
    pub responder: Responder<R::Answer>,
}

impl<R: Request> Call<R> {
    /// `number` tells the answer from those to the other calls that are in progress.
    pub fn new(number: u64, request: R) -> Self {
        Self {
            request,
            responder: Responder {
                number,
                answer_type: PhantomData,
            },
        }
    }
}

/// The right to answer one call, once, and only with an `A` or an error.
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Responder<A> {
    number: u64,
    #[serde(skip)]
    answer_type: PhantomData<fn(A)>,
}

impl<A: Serialize> Responder<A> {
    /// The report that answers the call.
    pub fn report(self, result: Result<A>) -> Report {
        let json = result.and_then(|answer| Ok(serde_json::to_value(answer)?));
        Report::Answer(self.number, json.map_err(|cause| Message::from(&cause)))
    }
}

/// Declares an envelope: an enum with one variant for each request that a kind of worker takes, named as its type is.
macro_rules! envelope {
    ($(#[$about:meta])* $name:ident { $($request:ident,)* }) => {
        $(#[$about])*
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($request(Call<$request>),)*
        }

        $(impl From<Call<$request>> for $name {
            fn from(call: Call<$request>) -> Self {
                Self::$request(call)
            }
        })*

        impl $name {
            /// The report that fails this call, whichever request it holds.
            pub fn refusal(self, cause: anyhow::Error) -> Report {
                match self {
                    $(Self::$request(call) => call.responder.report(Err(cause)),)*
                }
            }
        }
    };
}

pub(super) use envelope;

/// One line from a worker to its server.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// The number of a call, and its answer or its error.
    Answer(u64, Result<Value, Message>),
    Event(Event),
    /// How many parts of the work are done, and how many there are.
    Progress(usize, usize),
    /// A record for the server's log.
    Log(log::Level, String),
}

/// Something that has happened to a debugged program.
#[derive(Serialize, Deserialize)]
pub enum Event {
    Running,
    Stopped(Box<Stop>),
    /// Text for the program's output: a `Debug.WriteLine` or a warning of ours.
    Output(Message),
    /// What the log points of one hit have written, with any warning about that hit.
    LogPoint(Message),
    Notices(Vec<Notice>),
    /// What a trace has seen since its last such event.
    Traced(Vec<Entry>),
    Exited,
    /// The runtime's debugger has failed for good, for this reason.
    Failed(String),
}
