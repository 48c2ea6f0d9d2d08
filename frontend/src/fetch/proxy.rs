//! The proxy variables, read as curl and apt read them.

use anyhow::{Context, Result};
use ureq::{Proxy, ProxyProtocol};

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
    let parsed = Proxy::new(&address).ok().with_context(invalid)?;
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
    use super::*;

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
        let error = proxy("http", &[("http_proxy", "http://me:se cret@proxy")]).unwrap_err();
        assert_eq!(format!("{error:#}"), "`http_proxy` is not a proxy's address, such as http://HOST:PORT");
    }
}
