//! The protocol between a link and a worker. The test plays the worker, at the other end of two pipes.

use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use anyhow::anyhow;

use super::link::{Gone, Link, News};
use super::protocol::{Event, Report};
use super::requests::{Attach, DebugRequest, ListBreakpoints, Pause, Scopes};
use crate::runtime::clr::platform::Duplex;
use crate::runtime::model::Scope;
use crate::runtime::problem::{IdKind, Message, Problem};

struct FakeWorker {
    input: BufReader<PipeReader>,
    output: PipeWriter,
    /// What the link's listener was given.
    news: Receiver<News>,
}

impl FakeWorker {
    fn connect() -> (Link<DebugRequest>, Self) {
        let (input, writer) = std::io::pipe().unwrap();
        let (reader, output) = std::io::pipe().unwrap();
        let (listener, news) = channel();
        let connection = Duplex {
            reader: Box::new(reader),
            writer: Box::new(writer),
        };
        let link = Link::take_over(connection, move |each| drop(listener.send(each)));
        let worker = Self {
            input: BufReader::new(input),
            output,
            news,
        };
        (link, worker)
    }

    fn read_line(&mut self) -> String {
        let mut line = String::new();
        self.input.read_line(&mut line).unwrap();
        line
    }

    fn receive(&mut self) -> DebugRequest {
        serde_json::from_str(&self.read_line()).unwrap()
    }

    fn write_line(&mut self, line: &str) {
        writeln!(self.output, "{line}").unwrap();
    }

    fn send(&mut self, report: &Report) {
        self.write_line(&serde_json::to_string(report).unwrap());
    }
}

#[test]
fn a_call_is_one_line_and_its_answer_has_the_requests_type() {
    let (link, mut worker) = FakeWorker::connect();
    let caller = std::thread::spawn(move || link.ask(Scopes { frame: 4 }));
    let line = worker.read_line();
    assert_eq!(
        line,
        "{\"Scopes\":{\"request\":{\"frame\":4},\"responder\":1}}\n"
    );
    let DebugRequest::Scopes(call) = serde_json::from_str(&line).unwrap() else {
        panic!("another request came");
    };
    let scope = Scope {
        name: "Locals".to_owned(),
        variables_reference: 9,
        message: None,
    };
    worker.send(&call.responder.report(Ok(vec![scope])));
    let scopes = caller.join().unwrap().unwrap();
    assert_eq!(scopes.len(), 1);
    assert_eq!(scopes[0].variables_reference, 9);
}

#[test]
fn answers_find_their_callers_in_any_order() {
    let (link, mut worker) = FakeWorker::connect();
    std::thread::scope(|scope| {
        let first = scope.spawn(|| link.ask(Attach));
        let DebugRequest::Attach(attach) = worker.receive() else {
            panic!("another request came");
        };
        let second = scope.spawn(|| link.ask(ListBreakpoints));
        let DebugRequest::ListBreakpoints(list) = worker.receive() else {
            panic!("another request came");
        };
        worker.send(&list.responder.report(Ok(Vec::new())));
        assert_eq!(second.join().unwrap().unwrap().len(), 0);
        worker.send(&attach.responder.report(Ok(Some("App.dll".into()))));
        assert_eq!(first.join().unwrap().unwrap(), Some("App.dll".into()));
    });
}

#[test]
fn a_refusal_is_an_error_whose_problem_is_still_data() {
    let (link, mut worker) = FakeWorker::connect();
    let caller = std::thread::spawn(move || link.ask(Pause { thread: None }));
    let problem = Problem::StaleId(IdKind::Frame, 2);
    let cause = anyhow!(problem.clone()).context("cannot step");
    let refusal = worker.receive().refusal(cause);
    worker.send(&refusal);
    let error = caller.join().unwrap().unwrap_err();
    assert_eq!(
        Message::from(&error),
        Message::from("cannot step: ").and(problem)
    );
}

#[test]
fn an_event_is_heard_before_the_answer_that_follows_it() {
    let (link, mut worker) = FakeWorker::connect();
    let caller = std::thread::spawn(move || link.ask(Pause { thread: None }));
    let DebugRequest::Pause(call) = worker.receive() else {
        panic!("another request came");
    };
    worker.write_line("text from a library");
    worker.send(&Report::Event(Event::Running));
    worker.send(&call.responder.report(Ok(())));
    caller.join().unwrap().unwrap();
    let heard: Vec<_> = worker.news.try_iter().collect();
    assert!(matches!(heard[..], [News::Event(Event::Running)]));
}

#[test]
fn a_damaged_answer_fails_its_call_at_once() {
    let (link, mut worker) = FakeWorker::connect();
    let caller = std::thread::spawn(move || link.ask(Attach));
    worker.receive();
    worker.write_line(r#"{"Answer":[1,{"Ok":"#);
    assert_eq!(
        caller.join().unwrap().unwrap_err().to_string(),
        "a report from the worker could not be read at column 19"
    );
}

#[test]
fn a_damaged_event_is_named_in_the_output() {
    let (_link, mut worker) = FakeWorker::connect();
    worker.write_line(r#"{"Event":"#);
    let Ok(News::Event(Event::Output(warning))) = worker.news.recv() else {
        panic!("other news came");
    };
    assert_eq!(
        warning.to_string(),
        "mcp-discover: a report from the worker could not be read at column 9\n"
    );
}

#[test]
fn the_end_of_a_worker_fails_present_and_future_calls() {
    let (link, mut worker) = FakeWorker::connect();
    std::thread::scope(|scope| {
        let caller = scope.spawn(|| link.ask(Attach));
        worker.receive();
        drop(worker.output);
        assert!(caller.join().unwrap().unwrap_err().is::<Gone>());
        assert!(matches!(worker.news.try_recv(), Ok(News::Ended(_))));
    });
    assert!(!link.is_open());
    assert!(link.ask(Attach).unwrap_err().is::<Gone>());
}

#[test]
fn a_watcher_sees_the_progress_and_can_end_the_wait() {
    let (link, mut worker) = FakeWorker::connect();
    std::thread::scope(|scope| {
        let caller = scope.spawn(|| {
            link.ask_watched(Attach, Duration::MAX, &|progress| progress != Some((2, 5)))
        });
        worker.receive();
        worker.send(&Report::Progress(2, 5));
        let error = caller.join().unwrap().unwrap_err();
        assert_eq!(error.to_string(), "the reading was cancelled");
    });
    assert!(link.is_open());
}
