use buildkit_proto::google::protobuf::Any;
use buildkit_proto::google::rpc::Status;
use prost::Message;
use serde_json::{Value, json};

use crate::Location;

/// What containerd and Docker's classic image store say of too many layers.
const TOO_DEEP: [&str; 2] = ["mount options is too long", "max depth exceeded"];

/// Why a build failed, in the form that clients print.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .0.message)]
pub struct BuildError(pub(crate) Status);

impl BuildError {
    /// An error of the frontend's own.
    pub fn new(message: impl Into<String>) -> Self {
        // Clients print any other code in front of the message.
        Self(Status { code: tonic::Code::Unknown.into(), message: message.into(), details: Vec::new() })
    }

    /// Has clients quote this line of the build file.
    #[must_use]
    pub fn at(self, location: &Location) -> Self {
        let source = json!({ "info": location.file.info_json(), "ranges": location.ranges_json() });
        self.with_detail("Source", &source)
    }

    /// The refusal of a `requestid`, in the form that clients recognise.
    pub fn unsupported_subrequest(name: &str) -> Self {
        Self::new(format!("unsupported request {name}")).with_detail("Subrequest", &json!({ "name": name }))
    }

    /// Whether the daemon refused to start a frontend whose image lacks a capability.
    pub fn is_missing_capability(&self) -> bool {
        self.0.details.iter().any(|detail| detail.type_url == detail_type("FrontendCap"))
    }

    fn with_detail(mut self, kind: &str, value: &Value) -> Self {
        self.0.details.push(Any { type_url: detail_type(kind), value: value.to_string().into_bytes() });
        self
    }

    /// Says what was being done, keeping the daemon's details.
    #[must_use]
    pub fn context(mut self, doing: &str) -> Self {
        self.0.message = format!("{doing}: {}", self.0.message);
        self
    }

    /// The exit status of the command that failed, if that is what happened.
    pub fn exit_code(&self) -> Option<u8> {
        self.0.message.rsplit_once("exit code: ")?.1.parse().ok()
    }
}

fn detail_type(kind: &str) -> String {
    format!("github.com/moby/buildkit/errdefs.{kind}+json")
}

impl From<tonic::Status> for BuildError {
    fn from(status: tonic::Status) -> Self {
        let details = Status::decode(status.details()).unwrap_or_default().details;
        let error =
            Self(Status { code: status.code().into(), message: status.message().to_owned(), details });
        match TOO_DEEP.iter().any(|sign| status.message().contains(sign)) {
            true => {
                error.context("an image has more layers than the builder can mount; use a base with fewer")
            }
            false => error,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_command_gives_its_exit_code() {
        let failed = BuildError::new(r#"process "/a" did not complete successfully: exit code: 75"#);
        assert_eq!(failed.context("building").exit_code(), Some(75));
        assert_eq!(BuildError::new("context canceled").exit_code(), None);
    }

    #[test]
    fn too_deep_a_mount_is_explained() {
        let shown = |message: &str| BuildError::from(tonic::Status::unknown(message)).to_string();
        assert!(shown("mount options is too long").starts_with("an image has more layers than"));
        assert_eq!(shown("context canceled"), "context canceled");
    }
}
