//! The words and the JSON for tokens and dollars, the same behind every door.

use pillion_engine::Session;
use pillion_protocol::{Meter, Totals, dollars, tokens, wire};

pub fn cost(totals: &Totals) -> String {
    match (totals.cost_usd(), totals.is_estimated) {
        (Some(cost), false) => dollars(cost),
        (Some(cost), true) => format!("about {}", dollars(cost)),
        (None, _) if totals.known_cost > 0.0 => format!("{} and an unknown cost", dollars(totals.known_cost)),
        (None, _) => "cost unknown".to_owned(),
    }
}

/// The tokens and their cost, or `None` if nothing was used.
pub fn summary(totals: &Totals) -> Option<String> {
    let part = |count, name| if count == 0 { String::new() } else { format!(" ({} {name})", tokens(count)) };
    let input = tokens(totals.input);
    let output = tokens(totals.output);
    let counts = match totals.input {
        0 => "tokens unknown".to_owned(),
        _ => format!(
            "{input} in{}, {output} out{}",
            part(totals.cached, "cached"),
            part(totals.reasoning, "reasoning")
        ),
    };
    (totals.priced + totals.unpriced > 0).then(|| format!("{counts}, {}", cost(totals)))
}

pub fn context(meter: &Meter) -> String {
    match meter.window {
        window if meter.window_is_assumed || window == 0 => format!("context {}", tokens(meter.used)),
        window => {
            format!("context {}% of {}", meter.used.saturating_mul(100).div_ceil(window), tokens(window))
        }
    }
}

/// The context and the session's cost, for a status line.
pub fn live(meter: &Meter) -> String {
    let cost = (meter.session.known_cost > 0.0).then(|| format!(", {}", cost(&meter.session)));
    context(meter) + &cost.unwrap_or_default()
}

/// The line that ends a turn. A stored session has no meter, and so gets no figures for the session or the context.
pub fn turn_line(turn: &Totals, meter: Option<&Meter>) -> Option<String> {
    let mut line = summary(turn)?;
    if let Some(meter) = meter {
        if meter.session.known_cost > turn.known_cost {
            line += &format!("; session {}", cost(&meter.session));
        }
        line += &format!("; {}", context(meter));
    }
    Some(line)
}

/// The answer to `/usage`.
pub fn report(session: &Session) -> String {
    let meter = session.meter();
    let line = |totals| summary(totals).unwrap_or("nothing yet".to_owned());
    let window = match meter.window {
        0 => String::new(),
        window if meter.window_is_assumed => {
            format!(" of an assumed {}; set `context_window` if you know better", tokens(window))
        }
        window => format!(" of {}", tokens(window)),
    };
    let mut report = format!(
        "- Turn: {}\n- Session: {}\n- Context: about {} tokens{window}",
        line(&meter.turn),
        line(&meter.session),
        tokens(meter.used)
    );
    report.extend(
        session
            .allowance()
            .map(|left| format!("\n- Left before the spending cap: {}", dollars(left.max(0.0)))),
    );
    report
}

pub fn to_wire(totals: &Totals) -> wire::Totals {
    wire::Totals {
        usage: wire::Tokens {
            input_tokens: totals.input,
            cached_tokens: totals.cached,
            cache_write_tokens: totals.cache_written,
            output_tokens: totals.output,
            reasoning_tokens: totals.reasoning,
        },
        cost_usd: totals.cost_usd(),
        cost_is_estimated: totals.is_estimated,
    }
}
