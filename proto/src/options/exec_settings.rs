//! The options that apply to every command of a build.

use std::str::FromStr;

use super::{Options, invalid};
use crate::error::BuildError;
use crate::llb::{ExecSettings, Network};
use crate::pb;

pub(super) fn read(options: &Options) -> Result<ExecSettings, BuildError> {
    let network = match options.get("force-network-mode") {
        None | Some("sandbox" | "default") => Network::Unset,
        Some("host") => Network::Host,
        Some("none") => Network::None,
        Some(other) => return Err(invalid("force-network-mode", other)),
    };
    let extra_hosts = options.list("add-hosts", |entry| {
        entry.split_once('=').map(|(host, ip)| pb::HostIp { host: host.into(), ip: ip.into() })
    })?;
    let ulimits = options.list("ulimit", |entry| {
        let (name, limits) = entry.split_once('=')?;
        let (soft, hard) = limits.split_once(':').unwrap_or((limits, limits));
        Some(pb::Ulimit { name: name.into(), soft: soft.parse().ok()?, hard: hard.parse().ok()? })
    })?;
    let hostname = options.get("build-arg:BUILDKIT_SANDBOX_HOSTNAME").or(options.get("hostname"));
    Ok(ExecSettings {
        network,
        proxy: unless_empty(proxy(options)),
        extra_hosts,
        ulimits,
        cgroup_parent: value(options, "cgroup-parent")?,
        hostname: hostname.unwrap_or_default().to_owned(),
        shared_memory_bytes: Some(value(options, "shm-size")?).filter(|&bytes| bytes > 0),
        resources: unless_empty(resources(options)?),
    })
}

fn proxy(options: &Options) -> pb::ProxyEnv {
    let argument = |name: &str| {
        let matching = options.build_args.iter().filter(|(key, _)| key.eq_ignore_ascii_case(name));
        matching.map(|(_, value)| value.clone()).next_back().unwrap_or_default()
    };
    pb::ProxyEnv {
        http_proxy: argument("http_proxy"),
        https_proxy: argument("https_proxy"),
        ftp_proxy: argument("ftp_proxy"),
        no_proxy: argument("no_proxy"),
        all_proxy: argument("all_proxy"),
    }
}

fn resources(options: &Options) -> Result<pb::LinuxResources, BuildError> {
    Ok(pb::LinuxResources {
        memory: value(options, "memory")?,
        memory_swap: value(options, "memswap")?,
        cpu_shares: value(options, "cpushares")?,
        cpu_period: value(options, "cpuperiod")?,
        cpu_quota: value(options, "cpuquota")?,
        cpuset_cpus: value(options, "cpusetcpus")?,
        cpuset_mems: value(options, "cpusetmems")?,
    })
}

/// Zero or empty if the option is absent, which is how LLB says "not set".
fn value<T: FromStr + Default>(options: &Options, key: &str) -> Result<T, BuildError> {
    options.get(key).map_or(Ok(T::default()), |text| text.parse().map_err(|_| invalid(key, text)))
}

fn unless_empty<T: Default + PartialEq>(message: T) -> Option<T> {
    (message != T::default()).then_some(message)
}
