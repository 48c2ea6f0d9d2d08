//! The proxy variables, read as curl and apt read them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use ureq::{Proxy, ProxyProtocol};

use super::logins::{Login, Logins};

const VARIABLES: [&str; 6] =
    ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

/// The step's proxies with their logins, spelt so that any program can read them. They must not be printed.
pub fn proxy_variables() -> Result<BTreeMap<&'static str, String>> {
    let logins = Logins::given()?;
    let proxy = |name| {
        let address = std::env::var(name).ok().filter(|address| !address.is_empty())?;
        Some((name, with_login(&escaped_proxy(&address), &logins)))
    };
    Ok(VARIABLES.into_iter().filter_map(proxy).collect())
}

/// With a scheme, and with its login escaped. A proxy has no path, so the last `@` ends the login whatever
/// it holds. curl would refuse a slash there, and quote the whole address.
pub fn escaped_proxy(address: &str) -> String {
    let is_scheme = |(scheme, _): &(&str, &str)| scheme.chars().all(|c| c.is_ascii_alphanumeric());
    let (scheme, rest) = address.split_once("://").filter(is_scheme).unwrap_or(("http", address));
    let Some((login, server)) = rest.rsplit_once('@') else { return format!("{scheme}://{rest}") };
    let escaped =
        |part| percent_encode(&percent_decode_str(part).collect_vec(), NON_ALPHANUMERIC).to_string();
    format!("{scheme}://{}@{server}", login.splitn(2, ':').map(escaped).join(":"))
}

fn with_login(proxy: &str, logins: &Logins) -> String {
    match logins.find(proxy).and_then(Login::userinfo) {
        Some(userinfo) if !proxy.contains('@') => proxy.replacen("://", &format!("://{userinfo}@"), 1),
        _ => proxy.to_owned(),
    }
}

/// The client's own reading would use one proxy for both schemes, and take `no_proxy=example.com`
/// for that host alone.
pub fn for_scheme(scheme: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>> {
    let either_case = |name: &str| {
        [name.to_owned(), name.to_uppercase()]
            .iter()
            .filter_map(|name| variable(name))
            .find(|v| !v.is_empty())
    };
    let names = [format!("{scheme}_proxy"), "all_proxy".to_owned()];
    let Some((name, address)) = names.iter().find_map(|name| Some((name, either_case(name)?))) else {
        return Ok(None);
    };
    let invalid = || format!("`{name}` is not a proxy's address, such as http://HOST:PORT");
    let parsed = Proxy::new(&escaped_proxy(&address)).ok().filter(has_sound_port).with_context(invalid)?;
    if !matches!(parsed.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) {
        eprintln!("`{name}` is not an HTTP proxy, so it is not used");
        return Ok(None);
    }
    let mut proxy = Proxy::builder(parsed.protocol()).host(parsed.host()).port(parsed.port());
    if let Some(user) = parsed.username() {
        proxy = proxy.username(user).password(parsed.password().unwrap_or_default());
    }
    let exceptions = either_case("no_proxy").unwrap_or_default();
    for exception in exceptions.split([',', ' ']).filter(|exception| !exception.is_empty()) {
        let domain = exception.trim_start_matches("*.").trim_start_matches('.');
        proxy = proxy.no_proxy(domain).no_proxy(&format!(".{domain}"));
    }
    proxy.build().ok().with_context(invalid).map(Some)
}

/// What follows the colon may be a password whose host is missing.
fn has_sound_port(proxy: &Proxy) -> bool {
    let authority = proxy.uri().authority().map_or("", |authority| authority.as_str());
    proxy.uri().port().is_some() || authority.ends_with(proxy.host())
}

/// What to know of proxies when `url` cannot be reached.
pub fn advice(proxy: Option<&Proxy>, url: &str) -> String {
    let scheme = url.split(':').next().unwrap_or_default();
    match proxy {
        None => format!("if the builder needs a proxy, give it as `--build-arg {scheme}_proxy=ADDRESS`"),
        Some(proxy) if url.parse().is_ok_and(|url| proxy.is_no_proxy(&url)) => {
            "`no_proxy` keeps it from the proxy".to_owned()
        }
        Some(proxy) => format!("it goes through the proxy {}:{}", proxy.host(), proxy.port()),
    }
}

#[cfg(test)]
mod tests {
    use gpufile_model::url;

    use super::*;
    use crate::fetch::logins;

    fn proxy(scheme: &str, variables: &[(&str, &str)]) -> Result<Option<Proxy>> {
        for_scheme(scheme, |name| variables.iter().find(|(key, _)| *key == name).map(|(_, v)| v.to_string()))
    }

    #[test]
    fn each_scheme_has_its_own_proxy() {
        let host = |scheme, variables| proxy(scheme, variables).unwrap().map(|proxy| proxy.host().to_owned());
        let both =
            [("http_proxy", "http://plain:1"), ("HTTPS_PROXY", "secure:2"), ("all_proxy", "http://any")];
        assert_eq!(host("http", &both).unwrap(), "plain");
        assert_eq!(host("https", &both).unwrap(), "secure");
        assert_eq!(host("https", &both[2..]).unwrap(), "any");
        assert_eq!(host("https", &both[..1]), None);
    }

    #[test]
    fn an_exception_covers_its_domain() {
        let variables = [("http_proxy", "http://me:p%40ss@proxy:1"), ("no_proxy", "a.test, .b.test")];
        let proxy = proxy("http", &variables).unwrap().unwrap();
        let is_direct = |host: &str| proxy.is_no_proxy(&format!("http://{host}/").parse().unwrap());
        assert_eq!(["a.test", "x.a.test", "b.test", "xa.test"].map(is_direct), [true, true, true, false]);
        assert_eq!(proxy.password(), Some("p@ss"));
    }

    #[test]
    fn a_bad_address_is_not_repeated() {
        for address in ["http://me:secret@pro xy", "http://me:secret", "me:secret@proxy:port"] {
            let error = format!("{:#}", proxy("http", &[("http_proxy", address)]).unwrap_err());
            assert_eq!(error, "`http_proxy` is not a proxy's address, such as http://HOST:PORT");
        }
    }

    #[test]
    fn a_password_of_any_spelling_reaches_the_proxy_and_no_log() {
        for password in ["a/b", "12/b", "a@b/c", "a b", "a#b?c", "a:b", "100%", "a'b\"c", "a://b", "pä\\ß"]
        {
            for scheme in ["http://", ""] {
                let address = format!("{scheme}me:{password}@proxy:1/");
                let parsed = proxy("http", &[("http_proxy", &address)]).unwrap().unwrap();
                assert_eq!((parsed.host(), parsed.port(), parsed.password()), ("proxy", 1, Some(password)));
                let quoted = format!("cannot use '{}'", escaped_proxy(&address));
                assert_eq!(url::redact(&quoted), "cannot use 'http://proxy:1/'");
            }
        }
    }

    #[test]
    fn the_secret_has_the_login_of_a_proxy_without_one() {
        let given = logins::parse_netrc("machine http://proxy login me password a/b");
        let logins = Logins { given, of_base: Vec::new() };
        assert_eq!(with_login("http://proxy:1", &logins), "http://me:a%2Fb@proxy:1");
        for other in ["http://you:c@proxy:1", "http://other:1"] {
            assert_eq!(with_login(other, &logins), other);
        }
    }
}
