//! The BuildKit secrets that users can give.

pub const NETRC: Secret = Secret { id: "gpufile-netrc", path: "/secrets/netrc" };
pub const PRIVATE_CA: Secret = Secret { id: "gpufile-ca", path: "/secrets/ca.pem" };

/// A BuildKit secret that every downloading step is offered.
pub struct Secret {
    pub id: &'static str,
    pub path: &'static str,
}
