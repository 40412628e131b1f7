//! Timing, and the ratios that come of it.

use std::collections::BTreeMap;
use std::time::Instant;

use harness::{Db, sleep_ms};

pub const BURST: usize = 500_000;
const ROUNDS: usize = 61;

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

pub fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// Nanoseconds a row for an expression, the executor's share included. It may use the row number
/// `n`, or else take a snowflake `id` as its first argument.
pub fn per_row(db: &mut Db, expression: &str, rows: usize) -> f64 {
    let (name, first) = match expression.contains("(id") {
        true => ("id", 1 << 58),
        false => ("n", 1),
    };
    let last = first + rows - 1;
    let sql = format!(
        "SELECT count({expression}) FROM (SELECT generate_series({first}, {last}::bigint) AS {name}) AS s"
    );
    seconds(|| assert_eq!(db.one::<i64>(&sql), rows as i64)) * 1e9 / rows as f64
}

/// Waits until the clock has caught up with every generator, so that the next burst is one.
pub fn settle(db: &mut Db) {
    sleep_ms(
        db.id("coalesce(extract(epoch FROM max(clock_lead)) * 1000, 0)::bigint FROM idgen_status")
            as u64,
    );
    // A core that has just woken is slow.
    per_row(db, "n", BURST);
}

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

impl Target {
    pub fn verdict(self, value: f64) -> String {
        let (word, limit, is_met) = match self {
            Self::AtMost(limit) => ("at most", limit, value <= limit),
            Self::AtLeast(limit) => ("at least", limit, value >= limit),
            Self::None => return String::new(),
        };
        format!("{word} {limit}: {}", if is_met { "met" } else { "MISSED" })
    }
}

/// Each contender's result in each round.
#[derive(Default)]
pub struct Rounds(BTreeMap<String, Vec<f64>>);

impl Rounds {
    /// Each round measures every contender once, starting with a different one. The first round
    /// only warms up.
    pub fn run(rounds: usize, names: &[&str], mut measure: impl FnMut(&str) -> f64) -> Self {
        let mut results = Self::default();
        for round in 0..=rounds {
            for name in names.iter().cycle().skip(round).take(names.len()) {
                let value = measure(name);
                if round > 0 {
                    results.add(name, value);
                }
            }
        }
        results
    }

    /// Bursts of two expressions, side by side, since a shared machine changes speed from one
    /// second to the next. One that turns out slow gets shorter bursts.
    pub fn of_pair(db: &mut Db, pair: [&str; 2]) -> Self {
        // With no limit on the lead, one burst need not wait for the clock to catch up with the last.
        db.run("SET idgen.max_clock_lead = -1");
        let mut rows: BTreeMap<String, usize> = BTreeMap::new();
        Self::run(ROUNDS, &pair, |expression| {
            let ns = per_row(db, expression, *rows.get(expression).unwrap_or(&BURST));
            rows.entry(expression.into())
                .or_insert(if ns > 600.0 { BURST / 5 } else { BURST });
            ns
        })
    }

    pub fn add(&mut self, name: &str, value: f64) {
        self.0.entry(name.into()).or_default().push(value);
    }

    pub fn median(&self, name: &str) -> f64 {
        median(&self.0[name])
    }

    /// Prints one result over another, round by round, and returns the median.
    pub fn ratio(&self, over: &str, under: &str, target: Target) -> f64 {
        let ratios: Vec<f64> = self.0[over]
            .iter()
            .zip(&self.0[under])
            .map(|(over, under)| over / under)
            .collect();
        let [low, middle, high] = [0.25, 0.5, 0.75].map(|share| quantile(&ratios, share));
        let what = format!("{over} / {under}");
        let values = format!("{:.1} / {:.1}", self.median(over), self.median(under));
        println!(
            "{what:<78} {values:>19} = {middle:5.2} [{low:.2}, {high:.2}]  {}",
            target.verdict(middle)
        );
        middle
    }
}
