//! The results against peers, as bars. Each scenario has its own scale.

use super::contender::Contender;
use super::results::Outcome;
use super::table::rounded;

const ROW: usize = 15;
const BARS_AT: usize = 230;
const LONGEST_BAR: f64 = 400.0;

pub fn svg(outcomes: &[Outcome]) -> String {
    let (mut shapes, mut y) = (Vec::new(), ROW);
    for outcome in outcomes.iter().filter(|outcome| outcome.seconds.contains_key(&Contender::Plain)) {
        let client = outcome.client.map(|client| client.to_string()).unwrap_or_default();
        shapes.push(format!(
            r#"<text x="10" y="{y}"><tspan font-weight="bold">{}</tspan> {client}</text>"#,
            outcome.scenario
        ));
        let longest = outcome.seconds.values().copied().fold(0.0, f64::max);
        for (&contender, &seconds) in &outcome.seconds {
            let width = (seconds / longest * LONGEST_BAR).round() as usize;
            let colour = match contender {
                Contender::Gpufile => "#1a7f37",
                Contender::Floor => "#d0d7de",
                _ => "#8c959f",
            };
            shapes.extend([
                format!(r#"<text x="{}" y="{y}" text-anchor="end">{contender}</text>"#, BARS_AT - 6),
                format!(
                    r#"<rect x="{BARS_AT}" y="{}" width="{width}" height="12" fill="{colour}"/>"#,
                    y - 10
                ),
                format!(r#"<text x="{}" y="{y}">{} s</text>"#, BARS_AT + width + 6, rounded(seconds)),
            ]);
            y += ROW;
        }
        y += ROW / 2;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"700\" height=\"{y}\" font-family=\"sans-serif\" font-size=\"12\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}\n</svg>\n",
        shapes.join("\n")
    )
}
