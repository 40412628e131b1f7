use idgen_core::cluster::{Decision, Node, NodeCounts, SettingOrigin, Verdict, decide, vet};

const ORIGINS: [SettingOrigin; 4] = [
    SettingOrigin::Server,
    SettingOrigin::Catalog,
    SettingOrigin::Client,
    SettingOrigin::OtherNode,
];

fn member(group: i32) -> Node {
    Node {
        group,
        is_listed: true,
        has_peers: true,
    }
}

#[test]
fn with_no_number_set_each_node_of_a_cluster_takes_its_groups() {
    for group in 0..5 {
        assert_eq!(
            decide(Some(member(group)), None),
            Decision::UseIfFree(group)
        );
    }
    let alone = Node {
        has_peers: false,
        ..member(0)
    };
    assert_eq!(decide(Some(alone), None), Decision::Use(0));
    let unsynced = Node {
        group: 2,
        is_listed: false,
        has_peers: false,
    };
    assert_eq!(decide(Some(unsynced), None), Decision::UseIfFree(2));
}

#[test]
fn a_database_outside_a_cluster_has_only_the_number_that_is_set() {
    let unused = Node {
        group: 0,
        is_listed: false,
        has_peers: false,
    };
    for node in [None, Some(unused)] {
        assert_eq!(decide(node, None), Decision::Unset);
        for origin in ORIGINS {
            assert_eq!(decide(node, Some((5, origin))), Decision::Use(5));
        }
    }
}

#[test]
fn a_number_that_citus_can_have_copied_is_never_simply_used() {
    for group in [0, 1] {
        assert_eq!(
            ORIGINS.map(|origin| decide(Some(member(group)), Some((5, origin)))),
            [
                Decision::Use(5),
                Decision::UseIfVetted(5),
                Decision::Use(5),
                Decision::Copied(5)
            ]
        );
    }
}

#[test]
fn a_number_is_a_nodes_own_only_on_evidence() {
    let counts = |is_stored_here, peers_answered, peers_with_it| NodeCounts {
        is_stored_here,
        peers_answered,
        peers_with_it,
    };
    for was_own in [false, true] {
        assert_eq!(vet(counts(true, 1, 0), was_own), Verdict::Own);
        assert_eq!(vet(counts(true, 2, 1), was_own), Verdict::Copied);
        assert_eq!(vet(counts(false, 2, 0), was_own), Verdict::Outdated);
    }
    assert_eq!(vet(counts(true, 0, 0), false), Verdict::Unknown);
    assert_eq!(vet(counts(true, 0, 0), true), Verdict::Own);
}

#[test]
fn workers_ask_the_coordinator_and_it_asks_itself_only_for_a_lease() {
    assert_eq!(
        [false, true].map(|is_leasing| member(1).asks_the_coordinator(is_leasing)),
        [true, true]
    );
    assert_eq!(
        [false, true].map(|is_leasing| member(0).asks_the_coordinator(is_leasing)),
        [false, true]
    );
    assert!(
        !Node {
            has_peers: false,
            ..member(0)
        }
        .asks_the_coordinator(true)
    );
}
