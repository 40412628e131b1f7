//! How to reach a coordinator, read from a foreign server or from Citus.

use idgen_core::error::{Code, Error, Result, quoted};
use idgen_core::inline::InlineStr;
use idgen_core::lock::Lock;
use pgrx::pg_sys::Oid;

use crate::pg::catalog;
use crate::pg::foreign_server::{ForeignServer, Options};
use crate::shared::{LinkSlot, Name, Route};
use crate::{citus, settings};

/// The value that stands for Citus's coordinator in place of a foreign server's OID.
pub const CITUS: Oid = Oid::INVALID;

/// Returns the OID of the coordinator's foreign server, or [`CITUS`], and the route to it. Returns
/// `None` if this database is its own coordinator.
pub fn current() -> Result<Option<(Oid, Route)>> {
    if let Some(name) = settings::coordinator() {
        return from_foreign_server(&name).map(Some);
    }
    let asks = citus::node()?.is_some_and(|node| node.asks_the_coordinator(settings::lease()));
    Ok(asks
        .then(from_citus)
        .transpose()?
        .map(|route| (CITUS, route)))
}

/// Returns the value of `idgen.coordinator` that selects a server, and the route to that server.
/// Returns `None` if there is no usable route.
pub fn for_server(server: Oid) -> Option<(String, Route)> {
    if server == CITUS {
        return Some((String::new(), from_citus().ok()?));
    }
    let name = ForeignServer::name_of(server)?;
    let (_, route) = from_foreign_server(&name).ok()?;
    Some((name, route))
}

fn from_citus() -> Result<Route> {
    match citus::coordinator_options()? {
        Some(options) => route("Citus", &options, false),
        None => Err(Code::NOT_SET_UP
            .error("this Citus node does not know where its coordinator is")
            .hint("On the coordinator, run SELECT citus_set_coordinator_host(HOST, PORT).")),
    }
}

fn from_foreign_server(name: &str) -> Result<(Oid, Route)> {
    let server = ForeignServer::named(name).ok_or_else(|| not_set_up(name, "does not exist"))?;
    if server.wrapper != "postgres_fdw" && server.wrapper != "dblink_fdw" {
        return Err(not_set_up(name, "is not a PostgreSQL server"));
    }
    let Some(mapping) = &server.public_options else {
        return Err(not_set_up(name, "has no user mapping for PUBLIC"));
    };

    // As postgres_fdw does, require a password if a non-superuser owns the server. That owner could
    // otherwise log in with whatever the operating system's user is trusted for. Only a superuser
    // can set `password_required`.
    let is_waived =
        server.wrapper == "postgres_fdw" && is_off(option(mapping, "password_required"));
    let needs_password = !catalog::is_superuser(server.owner) && !is_waived;
    if needs_password && option(mapping, "password").is_empty() {
        let why = "Its user mapping for PUBLIC has none.";
        return Err(password_required(name, why));
    }
    let options = [server.options.as_slice(), mapping].concat();
    Ok((server.oid, route(name, &options, needs_password)?))
}

fn route(name: &str, options: &Options, needs_password: bool) -> Result<Route> {
    let too_long = format!("the options of server {} are over 4 kB long", quoted(name));
    let options = InlineStr::try_new(&serde_json::json!(options).to_string());
    Ok(Route {
        server_name: Name::truncated(name),
        options: options.ok_or_else(|| Code::LIMIT.error(too_long))?,
        needs_password,
    })
}

/// Gives the worker this route. If the route has changed, forgets the last contact and failure.
pub fn publish(link: &LinkSlot, route: &Route) {
    let old_route = link
        .state
        .with(|state| std::mem::replace(&mut state.route, *route));
    if old_route != *route {
        link.mailbox
            .outcomes
            .with(|it| (it.contact, it.failure) = (None, None));
    }
}

/// Returns the last value given for a keyword, or the empty string.
pub fn option<'a>(options: &'a Options, keyword: &str) -> &'a str {
    let last = options.iter().rfind(|(name, _)| name == keyword);
    last.map_or("", |(_, value)| value)
}

fn is_off(value: &str) -> bool {
    value.eq_ignore_ascii_case("false") || value.eq_ignore_ascii_case("off")
}

pub fn password_required(name: &str, why: &str) -> Error {
    Code::PASSWORD_REQUIRED
        .error(format!("password is required for foreign server {}, whose owner is not a superuser", quoted(name)))
        .detail(why)
        .hint("Have the coordinator ask for a password, and put it in the user mapping; or give the server to a superuser.")
}

fn not_set_up(name: &str, problem: &str) -> Error {
    let name = catalog::quote(name);
    let message = format!("idgen.coordinator names foreign server {name}, which {problem}");
    Code::NOT_SET_UP.error(message).hint(format!(
        "It takes CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw (or dblink_fdw), \
         and CREATE USER MAPPING FOR PUBLIC SERVER {name}."
    ))
}
