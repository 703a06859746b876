//! Tests of which snapshot answers a question. No reader is started.

use std::sync::Arc;
use std::time::Instant;

use super::reading::hold_for;
use super::registry::{Choice, Registry, Snapshot};
use super::subject::Subject;
use crate::runtime::clr::DumpLookup;
use crate::runtime::clr::ProcessId;
use crate::runtime::heap::model::{
    HistogramQuestion, MembersQuestion, Question, StringsQuestion, TasksQuestion,
};
use crate::runtime::model::Window;
use crate::runtime::problem::Problem;
use crate::runtime::worker::reader_requests::{Hold, Origin};

const PROCESS: Subject = Subject::Process(7);
const TASKS: Question = Question::Tasks(TasksQuestion { status: None });
const HISTOGRAM: Question = Question::Histogram(HistogramQuestion::ALL_TYPES);
const STRINGS: Question = Question::Strings(StringsQuestion::TOTALS_ONLY);

fn members() -> Question {
    let address = "0x1000".parse().unwrap();
    MembersQuestion { address }.into()
}

fn by_id(id: &str) -> Subject {
    Subject::Snapshot(id.to_owned())
}

/// A registry in which each snapshot has its own id in the place of a reader.
#[derive(Default)]
struct Server(Registry<String>);

impl Server {
    /// Asks for a first page, and says which snapshot answered, such as `new h2` or `kept h1`.
    fn ask(&mut self, subject: &Subject, question: Question) -> String {
        self.ask_from(0, subject, question)
    }

    fn ask_from(&mut self, offset: usize, subject: &Subject, question: Question) -> String {
        let window = Window::starting_at(offset);
        match self.0.choose(subject, &question, window).unwrap() {
            Choice::Kept(snapshot) => format!("kept {}", snapshot.id),
            Choice::New { id, subject } => {
                self.0.keep(Arc::new(snapshot(&id, subject, question)));
                format!("new {id}")
            }
        }
    }

    fn refusal(&mut self, subject: &Subject, question: Question) -> anyhow::Error {
        let choice = self.0.choose(subject, &question, Window::starting_at(0));
        choice.err().expect("the question is refused")
    }
}

fn snapshot(id: &str, subject: Subject, first_question: Question) -> Snapshot<String> {
    let origin = match subject.pid() {
        Some(pid) => {
            let process = ProcessId { pid, started: 0 };
            Origin::Process(process, hold_for(&first_question))
        }
        None => subject.origin(Hold::Freeze).unwrap(),
    };
    Snapshot {
        id: id.to_owned(),
        reader: id.to_owned(),
        origin,
        memory_version: subject.memory_version(),
        subject,
        first_question,
        taken: Instant::now(),
    }
}

#[test]
fn a_running_process_is_read_again_except_for_a_later_page_or_an_address() {
    let mut server = Server::default();
    assert_eq!(server.ask(&PROCESS, TASKS), "new h1");
    assert_eq!(server.ask(&PROCESS, TASKS), "new h2");
    assert_eq!(server.ask_from(100, &PROCESS, TASKS), "kept h2");
    assert_eq!(server.ask(&PROCESS, members()), "kept h2");
    assert_eq!(server.ask(&Subject::Process(8), members()), "new h3");
}

#[test]
fn an_address_passes_over_a_snapshot_that_has_kept_no_memory() {
    let mut server = Server::default();
    assert_eq!(server.ask(&PROCESS, TASKS), "new h1");
    assert_eq!(server.ask(&PROCESS, HISTOGRAM), "new h2");
    assert_eq!(server.ask_from(100, &PROCESS, HISTOGRAM), "kept h2");
    assert_eq!(server.ask(&PROCESS, members()), "kept h1");
}

#[test]
fn a_snapshot_that_cannot_answer_leads_to_its_process_unless_it_is_a_baseline() {
    let mut server = Server::default();
    assert_eq!(server.ask(&PROCESS, STRINGS), "new h1");
    assert_eq!(server.ask(&by_id(" H1 "), STRINGS), "kept h1");
    let refusal = server.refusal(&Subject::Baseline("h1".to_owned()), HISTOGRAM);
    assert!(matches!(
        refusal.downcast_ref(),
        Some(Problem::NoBaselineHistogram)
    ));
    assert_eq!(server.ask(&by_id("h1"), TASKS), "new h2");
    assert_eq!(server.ask(&PROCESS, members()), "kept h2");
}

#[test]
fn a_dump_is_read_once_until_its_file_or_its_runtime_changes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let dump_with = |runtime: Option<&str>| Subject::Dump {
        path: file.path().to_owned(),
        lookup: DumpLookup {
            runtime: runtime.map(Into::into),
            ..DumpLookup::default()
        },
    };
    let mut server = Server::default();
    assert_eq!(server.ask(&dump_with(None), STRINGS), "new h1");
    assert_eq!(server.ask(&dump_with(None), TASKS), "kept h1");
    assert_eq!(server.ask(&dump_with(Some("other")), TASKS), "new h2");
    file.as_file().set_len(1).unwrap();
    assert_eq!(server.ask(&dump_with(None), TASKS), "new h3");
}

#[test]
fn a_fifth_snapshot_replaces_the_one_that_was_used_least_recently() {
    let mut server = Server::default();
    for _ in 0..4 {
        server.ask(&PROCESS, TASKS);
    }
    assert_eq!(server.ask(&by_id("h1"), TASKS), "kept h1");
    assert_eq!(server.ask(&PROCESS, TASKS), "new h5");
    assert_eq!(
        server.refusal(&by_id("h2"), TASKS).to_string(),
        "there is none: the last 4 are kept, each for 15 minutes after its last use. Read the process or dump again"
    );
    for id in ["h1", "h3", "h4", "h5"] {
        assert_eq!(server.ask(&by_id(id), TASKS), format!("kept {id}"));
    }
}

#[test]
fn a_snapshot_whose_reader_has_ended_is_not_chosen() {
    let mut server = Server::default();
    assert_eq!(server.ask(&PROCESS, TASKS), "new h1");
    assert_eq!(server.ask(&PROCESS, TASKS), "new h2");
    server.0.forget_ended(|reader| reader != "h2");
    assert_eq!(server.ask(&PROCESS, members()), "kept h1");
}
