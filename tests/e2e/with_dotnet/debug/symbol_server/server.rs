//! A symbol server on loopback. It makes its keys from the files' bytes, with none of the product's code.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use memchr::memmem;

/// The path of each file, by its key.
pub type Layout = HashMap<String, PathBuf>;

/// Adds the keys of a folder's assemblies and their PDBs, and those of its runtime if it has one.
pub fn lay_out(folder: &Path, layout: &mut Layout) {
    let mut add = |path: PathBuf, id: String| {
        let name = path.file_name().unwrap().to_str().unwrap().to_lowercase();
        layout.insert(format!("{name}/{id}/{name}"), path);
    };
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.ends_with("libcoreclr.so") {
            let id = elf_build_id(&std::fs::read(&path).unwrap());
            for library in ["libmscordaccore.so", "libmscordbi.so"] {
                add(folder.join(library), format!("elf-buildid-coreclr-{id}"));
            }
            add(path, format!("elf-buildid-{id}"));
        } else if path.extension().is_some_and(|extension| extension == "dll") {
            let bytes = std::fs::read(&path).unwrap();
            let pdb = path.with_extension("pdb");
            if pdb.is_file() {
                add(pdb, format!("{}FFFFFFFF", pdb_guid(&bytes)));
            }
            let header = number(&bytes[0x3C..][..4]) as usize;
            let [stamp, size] = [8, 80].map(|field| number(&bytes[header + field..][..4]));
            add(path, format!("{stamp:08X}{size:x}"));
        }
    }
}

/// A little-endian number.
fn number(bytes: &[u8]) -> u32 {
    let digits = bytes.iter().rev();
    digits.fold(0, |number, &byte| number << 8 | u32::from(byte))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn after<'a>(bytes: &'a [u8], mark: &[u8]) -> &'a [u8] {
    &bytes[memmem::find(bytes, mark).unwrap() + mark.len()..]
}

fn elf_build_id(library: &[u8]) -> String {
    hex(&after(library, b"\x14\0\0\0\x03\0\0\0GNU\0")[..20])
}

fn pdb_guid(assembly: &[u8]) -> String {
    let guid = after(assembly, b"RSDS");
    let [first, second, third] = [0..4, 4..6, 6..8].map(|part| number(&guid[part]));
    format!("{first:08x}{second:04x}{third:04x}{}", hex(&guid[8..16]))
}

/// What a server does in place of sending a file.
#[derive(Clone)]
pub enum Fault {
    Status(u16),
    RedirectTo(String),
    /// It states the file's size, and sends half of it.
    Cut,
    /// It sends half of the file, as if that were all.
    Shortened,
    Sends(Vec<u8>),
    StatesSize(u64),
    Silent,
    Trickles,
}

#[derive(Default)]
struct State {
    requested: Vec<String>,
    /// The name of a file, and what happens when it is asked for.
    fault: Option<(String, Fault)>,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start(layout: Layout) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/symbols", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::new((layout, state.clone()));
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || answer(&client, &shared.0, &shared.1));
            }
        });
        Self { url, state }
    }

    pub fn spoil(&self, name: &str, fault: Fault) {
        self.state.lock().unwrap().fault = Some((name.to_owned(), fault));
    }

    pub fn mend(&self) {
        self.state.lock().unwrap().fault = None;
    }

    /// The names of the files that have been asked for since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requested)
    }
}

fn answer(mut client: &TcpStream, layout: &Layout, state: &Mutex<State>) -> std::io::Result<()> {
    let lines = BufReader::new(client).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head[0].split(' ').nth(1).unwrap();
    let key = path.strip_prefix("/symbols/").unwrap();
    let name = key.split('/').next().unwrap();
    let fault = {
        let mut state = state.lock().unwrap();
        state.requested.push(name.to_owned());
        state.fault.clone().filter(|(spoiled, _)| spoiled == name)
    };
    let mut send = |status: &str, size: usize, body: &[u8]| {
        write!(
            client,
            "HTTP/1.1 {status}\r\nContent-Length: {size}\r\nConnection: close\r\n\r\n"
        )?;
        client.write_all(body)
    };
    let Some(file) = layout.get(key) else {
        return send("404 Not Found", 0, b"");
    };
    let file = std::fs::read(file)?;
    let half = &file[..file.len() / 2];
    match fault.map(|(_, fault)| fault) {
        None => send("200 OK", file.len(), &file),
        Some(Fault::Status(status)) => send(&format!("{status} No"), 0, b""),
        Some(Fault::RedirectTo(url)) => {
            send(&format!("302 Found\r\nLocation: {url}/{key}"), 0, b"")
        }
        Some(Fault::Cut) => send("200 OK", file.len(), half),
        Some(Fault::Shortened) => send("200 OK", half.len(), half),
        Some(Fault::Sends(other)) => send("200 OK", other.len(), &other),
        Some(Fault::StatesSize(size)) => send("200 OK", size as usize, half),
        Some(Fault::Silent) => std::io::copy(&mut client, &mut std::io::sink()).map(drop),
        Some(Fault::Trickles) => {
            send("200 OK", file.len(), b"")?;
            for byte in file {
                client.write_all(&[byte])?;
                std::thread::sleep(Duration::from_millis(200));
            }
            Ok(())
        }
    }
}
