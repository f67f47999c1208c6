/// The known word that `word` most likely misspells, if any is close enough to suggest.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // No name is this long, and the distance costs the product of the lengths.
    if word.len() > 200 {
        return None;
    }
    let word = word.to_lowercase();
    let closeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let edits = strsim::osa_distance(&word, &candidate);
        let is_typo = edits <= (word.len().max(candidate.len()) / 3).max(1);
        let is_part = word.len().min(candidate.len()) >= 3
            && (candidate.contains(&word) || word.contains(&candidate));
        (is_typo || is_part).then_some(edits)
    };
    known
        .into_iter()
        .filter_map(|candidate| Some((closeness(candidate)?, candidate)))
        .min_by_key(|&(edits, _)| edits)
        .map(|(_, candidate)| candidate)
}

/// The numbers that divide one, as in "1, 2 or 4".
pub fn divisors(number: u32) -> String {
    let smaller = (1..number).filter(|&it| number.is_multiple_of(it)).map(|it| it.to_string());
    match smaller.collect::<Vec<_>>().join(", ") {
        list if list.is_empty() => number.to_string(),
        list => format!("{list} or {number}"),
    }
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn suggests_only_what_is_close() {
        let known = ["channels", "chips_per_channel", "page_size"];
        assert_eq!(nearest("chanels", known), Some("channels"));
        assert_eq!(nearest("Page-Size", known), Some("page_size"));
        assert_eq!(nearest("chips", known), Some("chips_per_channel"));
        assert_eq!(nearest("voltage", known), None);
    }
}
