//! The chart in `docs/performance.md`.

use std::fmt::Write;

/// Each bar is a name, its time over the clock's, and whether it is idgen's.
pub fn draw(mut bars: Vec<(&str, f64, bool)>) {
    bars.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (scale, height) = (440.0 / bars[bars.len() - 1].1, 50 + 24 * bars.len());
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="680" height="{height}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="#fff"/>
<text x="10" y="22" font-weight="bold">Time a row, with clock_timestamp() as 1. idgen is blue; shorter is better.</text>
"##
    );
    for (row, (name, ratio, is_ours)) in bars.into_iter().enumerate() {
        let (y, width, colour) = (
            52 + 24 * row,
            ratio * scale,
            if is_ours { "#2563eb" } else { "#9ca3af" },
        );
        let (top, end) = (y - 13, 176.0 + width);
        writeln!(
            svg,
            r#"<text x="162" y="{y}" text-anchor="end">{name}</text><rect x="170" y="{top}" width="{width:.0}" height="17" fill="{colour}"/><text x="{end:.0}" y="{y}">{ratio:.2}</text>"#
        )
        .unwrap();
    }
    std::fs::write(
        harness::in_repository("target/performance.svg"),
        svg + "</svg>\n",
    )
    .unwrap();
    println!("The chart is in target/performance.svg.");
}
