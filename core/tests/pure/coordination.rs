use idgen_core::lease::{Registry, Reply, Request, handover_token};
use idgen_core::range::{Chain, Counter, CurrentRange, Size};

use crate::snowflakes::Number;
use crate::sqlstate;

fn counter() -> Counter {
    Counter {
        name: "c".into(),
        max_value: i64::MAX,
        step: 100,
        max_claim: 1_000_000,
    }
}

/// Takes `values`, one each `gap_ms`, and returns the size of each claim that this led to.
fn consume(
    chain: &mut Chain,
    cursor: &CurrentRange,
    used: &mut i64,
    now_ms: &mut f64,
    values: u64,
    gap_ms: f64,
) -> Vec<u64> {
    let mut claims = Vec::new();
    for _ in 0..values {
        *now_ms += gap_ms;
        while cursor.take().is_none() {
            chain.refill(cursor, *now_ms as i64);
            if chain.is_low() {
                let grant = counter()
                    .claim(&mut Number(used), chain.next_claim())
                    .unwrap();
                chain.accept("c", grant).unwrap();
                claims.push(grant.range.size());
            }
            assert!(
                chain.in_hand(cursor) <= 2_500_000,
                "the stated bound is 2.5 times max_claim"
            );
        }
    }
    claims
}

#[test]
fn claims_grow_under_load_and_shrink_when_it_ends() {
    let (mut chain, cursor, mut used, mut now_ms) =
        (Chain::default(), CurrentRange::default(), 0, 0.0);
    assert!(
        consume(&mut chain, &cursor, &mut used, &mut now_ms, 2000, 1000.0)
            .iter()
            .all(|size| *size == 100)
    );
    assert_eq!(
        consume(
            &mut chain,
            &cursor,
            &mut used,
            &mut now_ms,
            5_000_000,
            0.0001
        )
        .last(),
        Some(&1_000_000)
    );
    assert_eq!(
        consume(
            &mut chain,
            &cursor,
            &mut used,
            &mut now_ms,
            3_000_000,
            1000.0
        )
        .last(),
        Some(&100)
    );
}

#[test]
fn a_range_that_reaches_back_is_refused_on_both_sides() {
    let (mut chain, mut used) = (Chain::default(), 500);
    chain
        .accept(
            "c",
            counter()
                .claim(&mut Number(&mut used), Size::Exactly(10))
                .unwrap(),
        )
        .unwrap();
    used = 509;
    assert_eq!(
        sqlstate(counter().claim(&mut Number(&mut used), chain.next_claim())),
        "55000"
    );
    assert_eq!(used, 509);
    assert_eq!(
        sqlstate(
            chain.accept(
                "c",
                counter()
                    .claim(&mut Number(&mut used), Size::Exactly(10))
                    .unwrap()
            )
        ),
        "55000"
    );
}

fn request(holder: &str, tokens: &[i64], new_token: i64, clock_ms: i64) -> Request {
    Request {
        holder: holder.into(),
        run: 1,
        tokens: tokens.into(),
        new_token,
        clock_ms,
        need_ms: 0,
        duration_ms: 1000,
        keep: vec![5],
        pick_up_to: None,
        release: vec![],
        issued_through_ms: i64::MAX,
    }
}

fn serve(registry: &mut Registry, request: Request) -> Reply {
    registry.serve(&request, request.clock_ms).unwrap()
}

#[test]
fn only_the_same_name_with_the_latest_token_goes_on() {
    let mut registry = Registry::default();
    assert_eq!(
        serve(&mut registry, request("a", &[], 1, 10_000)).granted,
        [(5, 0)]
    );
    assert_eq!(
        serve(&mut registry, request("a", &[1], 2, 10_100)).granted,
        [(5, 0)]
    );
    assert_eq!(
        serve(&mut registry, request("a", &[1], 3, 10_200))
            .denied
            .len(),
        1
    );
    assert_eq!(
        serve(&mut registry, request("b", &[2], 4, 10_200))
            .denied
            .len(),
        1
    );
    assert_eq!(
        serve(&mut registry, request("a", &[1], 5, 11_100)).granted,
        [(5, 11_100)]
    );
}

#[test]
fn a_release_that_arrives_late_changes_nothing() {
    let mut registry = Registry::default();
    serve(&mut registry, request("a", &[], 1, 10_000));
    serve(&mut registry, request("a", &[1, 2], 3, 10_200));
    let before = registry.0.clone();
    serve(
        &mut registry,
        Request {
            keep: vec![],
            release: vec![5],
            issued_through_ms: 10_100,
            ..request("a", &[1], 2, 10_100)
        },
    );
    assert_eq!(registry.0, before);
}

#[test]
fn a_pick_prefers_the_last_number_and_then_the_lowest_free() {
    let mut registry = Registry::default();
    let mut pick = |holder: &str, token: i64, at_ms: i64| {
        serve(
            &mut registry,
            Request {
                keep: vec![],
                pick_up_to: Some(1),
                ..request(holder, &[], token, at_ms)
            },
        )
        .picked
        .unwrap()
    };
    assert_eq!([pick("a", 1, 10_000), pick("b", 2, 10_000)], [Ok(0), Ok(1)]);
    assert_eq!(sqlstate(pick("c", 3, 10_500)), "55000");
    assert_eq!([pick("b", 4, 12_000), pick("c", 5, 12_000)], [Ok(1), Ok(0)]);
}

#[test]
fn a_release_that_is_delivered_twice_does_not_undo_a_pick_made_with_it() {
    let mut registry = Registry::default();
    let pick = |tokens: &[i64], new_token: i64| Request {
        keep: vec![],
        pick_up_to: Some(0),
        ..request("a", tokens, new_token, 10_000)
    };
    serve(&mut registry, pick(&[], 1));
    let release = Request {
        release: vec![0],
        issued_through_ms: 10_000,
        ..pick(&[1], 2)
    };
    let first = serve(
        &mut registry,
        Request {
            need_ms: 15_000,
            ..release.clone()
        },
    );
    serve(&mut registry, release);
    assert_eq!(registry.0[&0].watermark_ms, first.bound_ms);
}

#[test]
fn a_pick_passes_over_numbers_that_cannot_issue_yet_and_else_takes_the_soonest() {
    let mut registry = Registry::default();
    for (shard, need_ms) in [(0, 50_000), (1, 30_000), (2, 40_000)] {
        let request = request("gone", &[], shard.into(), 10_000);
        serve(
            &mut registry,
            Request {
                keep: vec![shard],
                need_ms,
                ..request
            },
        );
    }
    let mut pick = |holder: &str, max_shard: i32| {
        let request = request(holder, &[], 9, 20_000);
        serve(
            &mut registry,
            Request {
                keep: vec![],
                pick_up_to: Some(max_shard),
                ..request
            },
        )
        .granted
    };
    assert_eq!(pick("a", 3), [(3, 0)]);
    assert_eq!(pick("b", 3), [(1, 31_000)]);
    // Nor does a holder go back to its last number while another would serve it sooner.
    assert_eq!(pick("b", 4), [(4, 0)]);
}

#[test]
fn the_first_successor_of_a_run_takes_its_lease_and_not_its_revocation() {
    const HANDED_OVER: i64 = 77;
    let mut registry = Registry::default();
    let successor = |holder: &str, token: i64| Request {
        run: 100 + token,
        ..request(holder, &[handover_token(HANDED_OVER)], token, 10_100)
    };
    serve(
        &mut registry,
        Request {
            run: HANDED_OVER,
            ..request("a", &[], 1, 10_000)
        },
    );
    let mut revoked = registry.clone();

    assert_eq!(serve(&mut registry, successor("b", 2)).granted, [(5, 0)]);
    assert_eq!(serve(&mut registry, successor("c", 3)).denied.len(), 1);
    assert_eq!(
        serve(&mut registry, request("a", &[1], 4, 10_100))
            .denied
            .len(),
        1
    );

    revoked.revoke(5);
    assert_eq!(
        serve(&mut revoked, successor("b", 2)).granted,
        [(5, 11_000)]
    );
}
