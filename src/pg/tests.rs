//! Tests of the wrappers that SQL cannot reach directly. `cargo pgrx test` runs them in a backend.

#[pgrx::pg_schema]
mod tests {
    use idgen_core::sequence::{Position, Sequence};
    use pgrx::pg_sys::Oid;
    use pgrx::{Spi, pg_test};

    use crate::pg::lock::Tranche;
    use crate::pg::sequence::OpenSequence;
    use crate::pg::shared_memory::{DynamicSegment, Table};
    use crate::pg::{catalog, spi};

    fn new_sequence() -> Oid {
        Spi::run("CREATE SEQUENCE s").unwrap();
        Spi::get_one("SELECT 's'::regclass::oid").unwrap().unwrap()
    }

    #[pg_test]
    fn nextval_goes_on_from_what_we_wrote() {
        let mut locked = OpenSequence::new(new_sequence()).unwrap().lock().unwrap();
        locked.update(|found| Some(found.used() + 41));
        drop(locked);
        assert_eq!(Spi::get_one("SELECT nextval('s')"), Ok(Some(42_i64)));
    }

    #[pg_test]
    fn a_watch_sees_a_setval_at_once() {
        let watch = OpenSequence::new(new_sequence()).unwrap().watch().unwrap();
        Spi::run("SELECT setval('s', 7, false)").unwrap();
        assert_eq!(
            watch.position(),
            Some(Position {
                last_value: 7,
                is_called: false
            })
        );
    }

    #[pg_test]
    fn parameters_and_columns_keep_their_types_and_nulls() {
        let parameters = ["it's".into(), vec![1_i64, 2].into(), None::<i32>.into()];
        let sql = "SELECT $1 AS text, n, $3 AS nothing FROM unnest($2) AS n";
        let rows = spi::run_as(catalog::user(), sql, &parameters, |row| {
            Ok((
                row.get::<String>(c"text"),
                row.get::<i64>(c"n"),
                row.get::<Option<i32>>(c"nothing"),
            ))
        });
        assert_eq!(
            rows.unwrap(),
            [("it's".into(), 1, None), ("it's".into(), 2, None)]
        );
    }

    /// A key whose hash is always the same, so that all keys fall into one chain.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Colliding(u8);

    impl std::hash::Hash for Colliding {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }

    #[pg_test]
    fn a_table_evicts_only_what_is_unpinned_and_cuts_off_old_references() {
        let table =
            DynamicSegment::<Table<Colliding, u8, 3>>::new().attach(Tranche::allocate(c"test"));
        let add = |key: u8| table.find_or_add(&Colliding(key), 3, || key);
        let (first, middle, last) = (add(1).unwrap(), add(2).unwrap().unpinned(), add(3).unwrap());
        assert!(add(4).is_none() && !table.evict(&Colliding(1), |_| true));
        assert!(table.evict(&Colliding(2), |_| true));
        assert_eq!(*add(4).unwrap(), 4);
        assert!(middle.pin().is_none() && table.find(&Colliding(2)).is_none());
        assert_eq!(
            [
                *first,
                *last,
                *table.find(&Colliding(1)).unwrap(),
                *table.find(&Colliding(3)).unwrap()
            ],
            [1, 3, 1, 3]
        );
    }
}
