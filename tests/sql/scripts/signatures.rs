//! `export!` trusts that a function's Rust signature is the one that SQL declares for it. This
//! reads the first from the source and the second from `pg_proc`.

use std::collections::BTreeMap;
use std::path::Path;

use harness::{Db, Server};
use syn::punctuated::Punctuated;
use syn::{FnArg, GenericArgument, Item, PathArguments, ReturnType, Token, Type};

use crate::in_repository;

#[derive(Debug)]
struct Signature {
    /// Each SQL type, and whether the function takes a NULL or nothing for it.
    arguments: Vec<(String, bool)>,
    results: Vec<String>,
}

/// The name of a type such as `Option<i64>`, and the type inside its brackets.
fn name_and_inner(ty: &Type) -> (String, Option<&Type>) {
    let Type::Path(path) = ty else {
        return (String::new(), None);
    };
    let segment = path.path.segments.last().unwrap();
    if let PathArguments::AngleBracketed(brackets) = &segment.arguments
        && let GenericArgument::Type(inner) = &brackets.args[0]
    {
        return (segment.ident.to_string(), Some(inner));
    }
    (segment.ident.to_string(), None)
}

fn sql_types(ty: &Type, file: &syn::File) -> Vec<String> {
    if let Type::Tuple(tuple) = ty {
        if tuple.elems.is_empty() {
            return vec!["void".into()];
        }
        return tuple
            .elems
            .iter()
            .flat_map(|column| sql_types(column, file))
            .collect();
    }
    let (name, inner) = name_and_inner(ty);
    let sql = match name.as_str() {
        "Option" | "Result" => return sql_types(inner.unwrap(), file),
        "bool" => "bool",
        "i16" => "int2",
        "i32" => "int4",
        "i64" => "int8",
        "f64" => "float8",
        "Bytea" => "bytea",
        "Internal" => "internal",
        "Interval" => "interval",
        "Json" => "jsonb",
        "Regclass" => "regclass",
        "Text" | "NewText" => "text",
        "Timestamp" => "timestamptz",
        "Uuid" => "uuid",
        alias => {
            for item in &file.items {
                if let Item::Type(item) = item
                    && item.ident == alias
                {
                    return sql_types(&item.ty, file);
                }
            }
            panic!("add the SQL type of {alias} here");
        }
    };
    vec![sql.into()]
}

fn signature(file: &syn::File, name: &syn::Ident) -> Signature {
    for item in &file.items {
        let Item::Fn(function) = item else { continue };
        if function.sig.ident != *name {
            continue;
        }
        let mut arguments: Vec<(String, bool)> = Vec::new();
        // The first is the call itself.
        for argument in function.sig.inputs.iter().skip(1) {
            let FnArg::Typed(argument) = argument else {
                unreachable!()
            };
            let is_optional = name_and_inner(&argument.ty).0 == "Option";
            arguments.push((sql_types(&argument.ty, file).remove(0), is_optional));
        }
        let ReturnType::Type(_, result) = &function.sig.output else {
            panic!("{name} returns nothing")
        };
        return Signature {
            arguments,
            results: sql_types(result, file),
        };
    }
    panic!("{name} is not in the file that exports it");
}

/// By C symbol.
fn exported(folder: &Path, found: &mut BTreeMap<String, Signature>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            exported(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let file = syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap();
            for item in &file.items {
                let Item::Macro(item) = item else { continue };
                if item.mac.path.is_ident("export") {
                    let names = Punctuated::<syn::Ident, Token![,]>::parse_terminated;
                    for name in item.mac.parse_body_with(names).unwrap() {
                        found.insert(format!("idgen_{name}"), signature(&file, &name));
                    }
                }
            }
        }
    }
}

const DECLARED: &str = "
    SELECT prosrc, proisstrict,
           ARRAY(SELECT typname::text FROM unnest(proargtypes) WITH ORDINALITY AS a (oid, n)
                 JOIN pg_type USING (oid) ORDER BY n),
           ARRAY(SELECT typname::text
                 FROM unnest(coalesce(proallargtypes, ARRAY[prorettype]), coalesce(proargmodes, '{o}'))
                      WITH ORDINALITY AS a (oid, mode, n)
                 JOIN pg_type USING (oid) WHERE mode IN ('o', 'b', 't') ORDER BY n)
    FROM pg_proc WHERE probin = 'idgen'";

/// Returns the exported symbols that the database does not declare.
pub fn assert_declarations_match(db: &mut Db) -> Vec<String> {
    let mut signatures: BTreeMap<String, Signature> = BTreeMap::new();
    exported(&in_repository("src"), &mut signatures);
    let mut undeclared: Vec<String> = signatures.keys().cloned().collect();
    for row in db.client.query(DECLARED, &[]).unwrap() {
        let (symbol, is_strict): (String, bool) = (row.get(0), row.get(1));
        let (arguments, results): (Vec<String>, Vec<String>) = (row.get(2), row.get(3));
        // Only an earlier release can declare a symbol that is gone, or CREATE FUNCTION would fail.
        let Some(rust) = signatures.get(&symbol) else {
            continue;
        };
        let context = format!("{symbol}: {rust:?}");
        assert_eq!(results, rust.results, "{context}");
        assert!(arguments.len() <= rust.arguments.len(), "{context}");
        for (at, (sql_type, is_optional)) in rust.arguments.iter().enumerate() {
            match arguments.get(at) {
                Some(declared) => assert!(
                    declared == sql_type && (is_strict || *is_optional),
                    "{context}"
                ),
                None => assert!(is_optional, "{context}"),
            }
        }
        undeclared.retain(|other| *other != symbol);
    }
    undeclared
}

#[test]
fn every_function_has_the_signature_that_the_script_declares() {
    let server = Server::builder().start();
    assert_eq!(assert_declarations_match(&mut server.db()), [""; 0]);
}
