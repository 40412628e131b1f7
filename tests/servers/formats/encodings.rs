//! Databases whose encoding is not UTF-8.

use harness::Server;

#[test]
fn alphabets_and_messages_work_in_other_encodings() {
    let server = Server::shard(1);
    for (encoding, characters) in [("LATIN1", "äöü"), ("EUC_JP", "aあ漢"), ("WIN1251", "жюя")]
    {
        server.db().run(&format!(
            "CREATE DATABASE \"{encoding}\" ENCODING '{encoding}' TEMPLATE template0"
        ));
        let mut db = server.connect(encoding, "postgres");
        let id = db
            .run("CREATE EXTENSION idgen")
            .text(&format!("SELECT nanoid(8, '{characters}')"));
        assert!(
            id.chars().count() == 8 && id.chars().all(|character| characters.contains(character)),
            "{id}"
        );
        let key = "decode(repeat('ab', 16), 'hex')";
        db.holds(&format!("short_code_decode(short_code(42, {key}, 20, '{characters}'), {key}, 20, '{characters}') = 42"));

        let last = characters.chars().last().unwrap();
        assert!(
            db.fails(&format!("SELECT nanoid(8, '{characters}{last}')"), "22023")
                .contains(last)
        );
        assert!(
            db.fails(&format!("SELECT base62_decode('ab{last}')"), "22P02")
                .contains(&format!("\"{last}\" at position 3"))
        );
        db.run(&format!("SELECT range_create('{characters}')"))
            .holds(&format!("range_next('{characters}') = 1"));
        db.holds(&format!("name = '{characters}' FROM idgen_status"));
    }
}
