//! What the methods of the framework, the SDK and well-known libraries can do.

use crate::discovery::model::Capability;
use crate::discovery::reflection::{Callee, is_sdk};

pub fn writes_to_stdout(owner: &str, name: &str) -> bool {
    owner == "System.Console" && matches!(name, "Write" | "WriteLine")
}

/// What a call of one of the framework's or a well-known library's methods can do to the outside world.
pub fn capability_of(callee: &Callee) -> Option<Capability> {
    let owner = callee.owner.name();
    let name = callee.name.strip_suffix("Async").unwrap_or(&callee.name);
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    Some(match owner {
        _ if writes_to_stdout(owner, name) => Capability::Stdout,
        _ if is_sdk(callee.owner.home()) => return sdk_capability(owner, name),
        _ if saved_path(callee).is_some() => Capability::FileWrite,
        "System.IO.File"
        | "System.IO.Directory"
        | "System.IO.FileInfo"
        | "System.IO.DirectoryInfo"
        | "System.IO.FileSystemInfo" => match name {
            "Delete" => Capability::FileDelete,
            "Create" | "CreateText" | "OpenWrite" if !owner.contains("Directory") => {
                Capability::FileWrite
            }
            _ if starts(&["WriteAll", "Append", "Move", "Copy", "Replace"]) => {
                Capability::FileWrite
            }
            _ => return None,
        },
        "System.IO.StreamWriter"
            if name == ".ctor" && callee.parameters.first()?.name() == "System.String" =>
        {
            Capability::FileWrite
        }
        "System.Diagnostics.Process" if name == "Start" => Capability::Process,
        "System.Net.Http.HttpClient" | "System.Net.Http.Json.HttpClientJsonExtensions" => {
            match name {
                _ if starts(&["Put", "Patch", "Delete"]) => Capability::RemoteWrite,
                _ if starts(&["Get", "Post", "Send"]) => Capability::Network,
                _ => return None,
            }
        }
        _ if owner.starts_with("System.Net.") && matches!(name, "Connect" | "GetResponse") => {
            Capability::Network
        }
        _ if owner.starts_with("Microsoft.EntityFrameworkCore.") => match name {
            "SaveChanges" | "ExecuteDelete" | "ExecuteUpdate" => Capability::RemoteWrite,
            _ if starts(&["FromSql", "ExecuteSql", "SqlQuery"]) => Capability::Sql,
            _ => return None,
        },
        "Dapper.SqlMapper" if starts(&["Query", "Execute"]) => Capability::Sql,
        _ if owner.ends_with("Command")
            && matches!(name, "ExecuteReader" | "ExecuteNonQuery" | "ExecuteScalar") =>
        {
            Capability::Sql
        }
        _ => return None,
    })
}

/// For the framework's methods that save XML or an archive, or unpack one, the parameter with the path that is written.
pub fn saved_path(callee: &Callee) -> Option<usize> {
    let name = callee.name.strip_suffix("Async").unwrap_or(&callee.name);
    let position = match (callee.owner.name().strip_prefix("System.")?, name) {
        ("Xml.Linq.XDocument" | "Xml.Linq.XElement" | "Xml.XmlDocument", "Save")
        | ("Xml.XmlWriter", "Create")
        | ("Xml.XmlTextWriter", ".ctor")
        | ("Data.DataSet" | "Data.DataTable", "WriteXml" | "WriteXmlSchema") => 0,
        (
            "IO.Compression.ZipFile" | "IO.Compression.ZipFileExtensions" | "Formats.Tar.TarFile",
            "CreateFromDirectory" | "ExtractToDirectory" | "ExtractToFile",
        ) => 1,
        _ => return None,
    };
    (callee.parameters.get(position)?.name() == "System.String").then_some(position)
}

/// What a call of one of the SDK's methods asks of the client. The name is without `Async`.
fn sdk_capability(owner: &str, name: &str) -> Option<Capability> {
    let is_of_server = owner.starts_with("ModelContextProtocol.Server.");
    Some(match name {
        "get_ClientCapabilities" | "get_IsMrtrSupported" => Capability::ClientTest,
        _ if !is_of_server => return None,
        "Elicit" | "ElicitAsTask" => Capability::Elicitation,
        "Sample" | "SampleAsTask" | "AsSamplingChatClient" => Capability::Sampling,
        "RequestRoots" => Capability::Roots,
        _ => return None,
    })
}
