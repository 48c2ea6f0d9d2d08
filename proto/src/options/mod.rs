mod exec_settings;

use std::collections::{BTreeMap, HashMap};

use gpufile_oci::ContextKey;
use serde::Deserialize;
use serde_with::{DefaultOnNull, serde_as};

use crate::Platform;
use crate::error::BuildError;
use crate::llb::{ExecSettings, Local, ResolveMode, State, Step};

/// The user's command line, as clients pass it to a frontend.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// `--platform`, without repeats; empty means the builder's own.
    pub platforms: Vec<Platform>,
    /// The client wants an index even for one platform.
    pub multi_platform: bool,
    /// `--target`.
    pub target: Option<String>,
    /// `--build-arg`.
    pub build_args: BTreeMap<String, String>,
    /// `--label`.
    pub labels: BTreeMap<String, String>,
    /// `--pull`, or the client's default.
    pub resolve_mode: ResolveMode,
    /// `--cache-from`.
    pub cache_imports: Vec<CacheImport>,
    /// What applies to every command, such as `--network`, `--ulimit` and proxy arguments.
    pub exec: ExecSettings,
    pub(crate) raw: BTreeMap<String, String>,
    session: String,
}

/// A place to look for cached results.
#[serde_as]
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct CacheImport {
    /// Such as `registry` or `local`.
    #[serde(rename = "Type")]
    pub kind: String,
    /// Such as `ref`.
    #[serde_as(as = "DefaultOnNull")]
    #[serde(rename = "Attrs", default)]
    pub attrs: HashMap<String, String>,
}

impl Options {
    /// Reads the variables that the daemon starts a frontend with.
    pub fn from_environment() -> Result<Self, BuildError> {
        let raw = std::env::vars_os()
            .filter(|(name, _)| name.as_encoded_bytes().starts_with(b"BUILDKIT_FRONTEND_OPT_"))
            .filter_map(|(_, option)| {
                option.to_string_lossy().split_once('=').map(|(k, v)| (k.into(), v.into()))
            })
            .collect();
        Ok(Self { session: std::env::var("BUILDKIT_SESSION_ID").unwrap_or_default(), ..Self::parse(raw)? })
    }

    /// Reads options by their keys, such as `platform` and `build-arg:NAME`.
    pub fn parse(raw: BTreeMap<String, String>) -> Result<Self, BuildError> {
        let mut options = Self { raw, ..Self::default() };
        options.build_args = options.with_prefix("build-arg:");
        options.labels = options.with_prefix("label:");
        options.target = options.get("target").map(str::to_owned);
        for platform in options.list("platform", |text| text.parse::<Platform>().ok())? {
            if !options.platforms.contains(&platform) {
                options.platforms.push(platform);
            }
        }
        let as_index =
            options.switch("build-arg:BUILDKIT_MULTI_PLATFORM").or(options.switch("multi-platform"));
        if as_index == Some(false) && options.platforms.len() > 1 {
            return Err(BuildError::new(
                "several platforms need an index, but `multi-platform` is turned off",
            ));
        }
        options.multi_platform = as_index.unwrap_or_default();
        options.resolve_mode = match options.get("image-resolve-mode") {
            None | Some("default") => ResolveMode::Default,
            Some("pull") => ResolveMode::Pull,
            Some("local") => ResolveMode::Local,
            Some(other) => return Err(invalid("image-resolve-mode", other)),
        };
        options.cache_imports = options.read_cache_imports()?;
        options.exec = exec_settings::read(&options)?;
        Ok(options)
    }

    /// Any option by its key. An empty value counts as absent.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.raw.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// An option that is true or false.
    pub fn switch(&self, key: &str) -> Option<bool> {
        self.get(key).map(is_true)
    }

    /// Whether `--build-context` replaces this image or stage on this platform.
    pub fn has_context(&self, name: &str, platform: &Platform) -> bool {
        self.context(name, platform).is_some()
    }

    /// What it is replaced with.
    pub fn context(&self, name: &str, platform: &Platform) -> Option<&str> {
        let key = ContextKey::new(name, platform);
        [key.to_string(), key.name].iter().find_map(|key| self.get(&format!("context:{key}")))
    }

    pub(crate) fn session(&self) -> &str {
        &self.session
    }

    /// The options whose keys start with `prefix`, by the rest of the key.
    pub fn with_prefix(&self, prefix: &str) -> BTreeMap<String, String> {
        self.raw
            .iter()
            .filter_map(|(key, value)| Some((key.strip_prefix(prefix)?.into(), value.clone())))
            .collect()
    }

    /// Whether `--no-cache`, or `--no-cache-filter` with this name, was given.
    pub fn ignores_cache(&self, stage: &str) -> bool {
        self.raw.get("no-cache").is_some_and(|stages| {
            stages.is_empty() || stages.split(',').any(|listed| listed.eq_ignore_ascii_case(stage))
        })
    }

    /// `SOURCE_DATE_EPOCH`, if it is a number of seconds: the daemon ignores any other value.
    pub fn source_date_epoch(&self) -> Option<u32> {
        self.get("build-arg:SOURCE_DATE_EPOCH")?.parse().ok()
    }

    /// Whether buildx may have given the build's other platforms to other nodes.
    pub fn is_one_of_several_nodes(&self) -> bool {
        self.switch("multi-platform") == Some(true)
    }

    /// The id to use for a cache mount, within the namespace that the user may have chosen.
    pub fn cache_mount_id(&self, id: &str) -> String {
        format!("{}/{id}", self.get("build-arg:BUILDKIT_CACHE_MOUNT_NS").unwrap_or_default())
    }

    /// The client connection that offers the local folder `name`.
    pub fn session_for(&self, name: &str) -> &str {
        self.get(&format!("local-sessionid:{name}")).unwrap_or(&self.session)
    }

    /// Those of `paths` that the client's context has. The builder's copy of the whole context stays as it is.
    pub fn context_files(&self, paths: &[&str], step: Step) -> State {
        let name = self.get("contextkey").unwrap_or("context");
        Local::new(name, self.session_for(name)).including(paths).only(paths).state(step)
    }

    pub(crate) fn list<T>(&self, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Vec<T>, BuildError> {
        let items = self.get(key).into_iter().flat_map(|list| list.split(','));
        items.map(|item| parse(item).ok_or_else(|| invalid(key, item))).collect()
    }

    fn read_cache_imports(&self) -> Result<Vec<CacheImport>, BuildError> {
        let json = self.get("cache-imports").unwrap_or("[]");
        let mut imports: Vec<CacheImport> =
            serde_json::from_str(json).map_err(|_| invalid("cache-imports", json))?;
        imports.extend(self.list("cache-from", |image| {
            Some(CacheImport { kind: "registry".into(), attrs: [("ref".into(), image.into())].into() })
        })?);
        Ok(imports)
    }
}

pub(crate) fn is_true(value: &str) -> bool {
    matches!(value, "1" | "t" | "T" | "true" | "True" | "TRUE")
}

pub(crate) fn invalid(key: &str, value: &str) -> BuildError {
    BuildError::new(format!("`{value}` is not a valid value for the option `{key}`"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llb::{Exec, Network};

    fn parse(pairs: &[(&str, &str)]) -> Result<Options, BuildError> {
        Options::parse(pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect())
    }

    #[test]
    fn an_empty_no_cache_means_every_stage() {
        assert!(!parse(&[]).unwrap().ignores_cache("a"));
        assert!(parse(&[("no-cache", "")]).unwrap().ignores_cache("a"));
        let filtered = parse(&[("no-cache", "A,b")]).unwrap();
        assert!(filtered.ignores_cache("a") && !filtered.ignores_cache("c"));
    }

    #[test]
    fn reads_what_clients_send() {
        let options = parse(&[
            ("platform", "linux/amd64,linux/x86_64,linux/arm64/v8"),
            ("build-arg:HTTPS_PROXY", "http://proxy"),
            ("cache-imports", r#"[{"Type":"local","Attrs":null}]"#),
            ("cache-from", "example.com/cache"),
            ("ulimit", "nofile=10:20,core=0"),
            ("hostname", "chosen"),
            ("force-network-mode", "host"),
            ("build-arg:SOURCE_DATE_EPOCH", "context"),
        ])
        .unwrap();
        assert_eq!((options.exec.hostname.as_str(), options.exec.network), ("chosen", Network::Host));
        assert_eq!(options.source_date_epoch(), None);
        assert_eq!(options.platforms, ["amd64".parse().unwrap(), "arm64".parse().unwrap()]);
        assert_eq!(options.exec.proxy.unwrap().https_proxy, "http://proxy");
        assert_eq!(options.cache_imports.iter().map(|i| &i.kind).collect::<Vec<_>>(), ["local", "registry"]);
        assert_eq!(
            options.exec.ulimits.iter().map(|u| (u.soft, u.hard)).collect::<Vec<_>>(),
            [(10, 20), (0, 0)]
        );
    }

    #[test]
    fn limits_reach_a_commands_metadata_and_leave_its_digest_alone() {
        let run = |pairs| {
            let command =
                Exec::new(["true"], &"amd64".parse().unwrap()).settings(&parse(pairs).unwrap().exec);
            command.run(&State::scratch(), Step::named("run")).root()
        };
        let limited = run(&[
            ("memory", "1"),
            ("memswap", "-1"),
            ("cpushares", "3"),
            ("cpuperiod", "4"),
            ("cpuquota", "5"),
            ("cpusetcpus", "0-6"),
            ("cpusetmems", "7"),
        ]);
        assert_eq!(limited.digest(), run(&[]).digest());
        let metadata = &limited.definition().metadata[&limited.digest().unwrap().to_string()];
        let expected = crate::pb::LinuxResources {
            memory: 1,
            memory_swap: -1,
            cpu_shares: 3,
            cpu_period: 4,
            cpu_quota: 5,
            cpuset_cpus: "0-6".into(),
            cpuset_mems: "7".into(),
        };
        assert_eq!(metadata.linux_resources, Some(expected));
    }

    #[test]
    fn several_platforms_cannot_do_without_an_index() {
        let error = parse(&[("platform", "amd64,arm64"), ("multi-platform", "false")]).unwrap_err();
        assert!(error.to_string().starts_with("several platforms need an index"));
    }

    #[test]
    fn a_context_is_for_one_platform_or_for_all() {
        let options = parse(&[("context:a", "local:a"), ("context:b:1::linux/arm64", "local:b")]).unwrap();
        let has = |name, platform: &str| options.has_context(name, &platform.parse().unwrap());
        assert!(has("docker.io/library/a:latest", "amd64") && has("b:1", "aarch64"));
        assert!(!has("b:1", "amd64") && !has("a:1", "amd64"));
    }

    #[test]
    fn a_bad_value_names_its_option() {
        let error = parse(&[("add-hosts", "nowhere")]).unwrap_err();
        assert_eq!(error.to_string(), "`nowhere` is not a valid value for the option `add-hosts`");
    }
}
