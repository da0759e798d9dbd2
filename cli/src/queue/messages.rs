//! Showing messages: `redkit queue peek` and `dead`.

use redkit::{Body, BodyKind, Queue, Snapshot};
use serde_json::{Map, Value, json};

use crate::{Format, Result, output, text};

const PAGE: usize = 1000;
/// How much of a body or an error a table shows.
const MAX_CHARS: usize = 200;

pub async fn peek(queue: &Queue, limit: usize, format: Format) -> Result {
    let messages = queue.peek(limit).await?;
    if format == Format::Json {
        return messages.iter().try_for_each(print_json);
    }
    let rows = messages.iter().map(|message| {
        let group = message.group.clone().unwrap_or("-".into());
        [id(message), message.attempts.to_string(), message.priority.to_string(), group, brief(&message.body)]
    });
    output::table(["ID", "ATTEMPTS", "PRIORITY", "GROUP", "BODY"], rows)
}

pub async fn dead(queue: &Queue, limit: usize, format: Format) -> Result {
    let (mut left, mut cursor, mut rows) = (limit, None, Vec::new());
    while left > 0 {
        let page = queue.dead_letters(left.min(PAGE), cursor.as_deref()).await?;
        if page.is_empty() {
            break;
        }
        left = left.saturating_sub(page.len());
        for (letter, death) in page.iter().filter_map(|letter| Some((letter, letter.death.as_ref()?))) {
            cursor = Some(death.cursor.clone());
            if format == Format::Json {
                print_json(letter)?;
            } else {
                let attempts = letter.attempts.to_string();
                rows.push([
                    id(letter),
                    text::time(death.at),
                    attempts,
                    cut(&death.error),
                    brief(&letter.body),
                ]);
            }
        }
    }
    if format == Format::Text {
        output::table(["ID", "DIED", "ATTEMPTS", "ERROR", "BODY"], rows.into_iter())?;
    }
    if left == 0
        && let total = queue.stats().await?.dead
        && total > limit as u64
    {
        output::note(format_args!("these are the oldest {limit} of {total}; --all shows the rest"));
    }
    Ok(())
}

fn id(message: &Snapshot) -> String {
    message.id.map_or("-".into(), |id| id.to_string())
}

fn cut(text: &str) -> String {
    text.char_indices().nth(MAX_CHARS).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

fn brief(body: &Body) -> String {
    let escaped = || body.bytes().escape_ascii().take(MAX_CHARS + 1).map(char::from).collect::<String>();
    body.text().map_or_else(|_| cut(&escaped()), cut)
}

fn print_json(message: &Snapshot) -> Result {
    let (body, headers) = (&message.body, message.headers.iter().cloned());
    let mut fields = json!({
        "id": message.id.map(|id| id.to_string()),
        "kind": format!("{:?}", body.kind()).to_lowercase(),
        "attempts": message.attempts,
        "priority": message.priority,
        "group": message.group,
        "headers": headers.map(|(name, value)| (name, value.into())).collect::<Map<_, _>>(),
    });
    if let Some(death) = &message.death {
        fields["error"] = death.error.as_str().into();
        fields["died"] = text::time(death.at).into();
    }
    let content = match (body.kind(), body.text()) {
        // As it was sent, since parsing would round its large numbers.
        (BodyKind::Json, Ok(json)) => json.into(),
        (_, Ok(text)) => Value::from(text).to_string(),
        (_, Err(_)) => {
            fields["hex"] = body.bytes().iter().map(|byte| format!("{byte:02x}")).collect::<String>().into();
            Value::Null.to_string()
        }
    };
    output::json(format_args!("{{\"body\":{content},{}", &fields.to_string()[1..]))
}
