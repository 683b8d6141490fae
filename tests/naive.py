"""These functions are slow and plain twins of the kernels."""

import itertools
import re
import unicodedata
from collections import Counter
from fractions import Fraction

import numpy as np

from fastemb._tokens.characters import INVISIBLE, UNSPACED


def words(line):
    """ICU cuts each run of a script without spaces. An underscore still joins."""
    from icu4py.breakers import WordBreaker

    found = []
    for token in third_words(line):
        classes = "".join(
            "u"
            if UNSPACED.match(c)
            else "m"
            if unicodedata.category(c)[0] == "M" or c in "\u200c\u200d"
            else "."
            for c in token
        )
        cuts = {0, len(token)}
        for start, stop in (run.span() for run in re.finditer("u[um]*", classes)):
            inner = itertools.accumulate(map(len, WordBreaker(token[start:stop], "und")), initial=start)
            cuts |= {cut for cut in inner if token[cut - 1 : cut] != "_" and token[cut : cut + 1] != "_"}
        found += [token[start:stop] for start, stop in itertools.pairwise(sorted(cuts))]
    return found


def third_words(line):
    def unfolded(form):
        letters = unicodedata.normalize("NFKC", form[0])
        return letters if form[0].isalpha() and " " not in letters else form[0]

    line = re.sub("[\ufb00-\ufdff\ufe70-\ufefc]", unfolded, re.sub("\xad(\r?\n|\r)\r*", "", line))
    return second_words(line, keeps_last_joiner=True)


def second_words(line, keeps_last_joiner=False):
    visible = re.sub(f"[{INVISIBLE}]", "", line)
    text = unicodedata.normalize("NFC", visible).lower().replace("i\u0307", "i")
    kinds = {"L": "w", "N": "w", "M": "m"}
    classes = "".join(
        "_" if c in "_\u200c\u200d" else kinds.get(unicodedata.category(c)[0], " ") for c in text
    )
    found = []
    for start, end in (match.span() for match in re.finditer(r"w[wm]*(_+[wm]+)*", classes)):
        is_virama = unicodedata.combining(text[end - 1]) == 9 and text[end - 1] <= "\uffff"
        found.append(
            text[start : end + (keeps_last_joiner and is_virama and text[end : end + 1] == "\u200d")]
        )
    return found


def first_words(line):
    text = unicodedata.normalize("NFC", line).lower()
    classes = "".join("w" if unicodedata.category(c)[0] in "LMN" else "_" if c == "_" else " " for c in text)
    return [text[match.start() : match.end()] for match in re.finditer(r"w+(_+w+)*", classes)]


def whitespace(line):
    return [token for token in re.split(r"[ \t\n\r\v\f]", line) if token]


def vocabulary(lines, min_count=1):
    counts = Counter(token for line in lines for token in line)
    return sorted(
        ((w, n) for w, n in counts.items() if n >= min_count), key=lambda item: (-item[1], item[0].encode())
    )


def cooccurrence(lines, vocabulary, window, weighting="linear", side="both"):
    weight = {
        "linear": lambda d: Fraction(window - d + 1, window),
        "harmonic": lambda d: Fraction(1, d),
        "uniform": lambda d: 1,
    }[weighting]
    cells = np.zeros((len(vocabulary), len(vocabulary)), object)
    for line in lines:
        ids = [vocabulary.index(token) for token in line if token in vocabulary]
        for i, word in enumerate(ids):
            for j in range(max(0, i - window), min(len(ids), i + window + 1)):
                if (j < i and side != "right") or (j > i and side != "left"):
                    cells[word, ids[j]] += weight(abs(i - j))
    return cells.astype(float)


def association(n, measure, shift=1, smoothing=0.75):
    with np.errstate(all="ignore"):
        smoothed = np.where(n.sum(0) > 0, n.sum(0) ** smoothing, 0)
        pmi = np.log(n * smoothed.sum() / np.outer(n.sum(1), smoothed))
        values = {
            "pmi": pmi,
            "ppmi": np.maximum(pmi, 0),
            "sppmi": np.maximum(pmi - np.log(shift), 0),
            "nce": np.log(n / n.sum(0)) - np.log(shift),
        }[measure]
    return np.where(n > 0, values, 0)


def step_loss(w, c, inputs, outputs, biases=0):
    logits = w[inputs] @ c[outputs].T + biases
    logits[:, 0] *= -1
    return np.logaddexp(0, logits).sum()


def parts(inputs, first, count, skipped, most_inputs):
    """A step's inputs in the groups that move together. No group spans three copies of a row."""
    apart = []
    for place, word in enumerate(inputs):
        earlier = [i for i in range(place) if inputs[i] == word]
        if len(earlier) >= 2:
            apart.append((earlier[-2], place))
    found = [[]]
    for place in (first + i + (i >= skipped) for i in range(count)):
        if found[-1] and (
            len(found[-1]) == most_inputs or any(found[-1][0] <= a and b <= place for a, b in apart)
        ):
            found.append([])
        found[-1].append(place)
    return [[inputs[place] for place in part] for part in found]


def recycled(outputs):
    """Each step's outputs in full, for a plan that draws once for five negatives."""
    steps = np.arange(len(outputs))
    noise = [draws[(steps + lag) % len(steps)] for draws in outputs.T[1:] for lag in (64, 48, 32, 16, 0)]
    return np.column_stack([outputs[:, 0], *noise])


def step(w, c, input_parts, outputs, rate, biases, recycles=False, targets=None):
    """Updates w and c in place, and returns the loss."""
    loss = 0
    targets, cuts = (
        np.arange(len(outputs)) == 0 if targets is None else targets,
        range(6, len(outputs), 6 - recycles),
    )
    for columns, signs in zip(np.split(outputs, cuts), np.split(1 - 2 * targets, cuts), strict=True):
        for rows in input_parts:
            z = (w[rows] @ c[columns].T + biases[columns]) * signs
            loss += np.logaddexp(0, z).sum()
            gradients = -rate * signs / (1 + np.exp(-z)) / np.maximum(1, z / 8)
            changes = np.zeros((len(columns), w.shape[1]))
            for row, gradient in zip(rows, gradients, strict=True):
                changes += np.outer(gradient, w[row])
                w[row] += gradient @ c[columns]
            if recycles:
                changes[-5:] *= np.array([[5 / 3]] * 3 + [[0]] * 2)
            np.add.at(c, columns, changes)
    return loss


def classic_step(w, c, input_parts, outputs, rate):
    """Each input has a row of outputs. A part finds its gradients together, and then moves in turn."""
    loss, signs = 0, np.array([-1] + [1] * (outputs.shape[1] - 1))
    for columns in (slice(start, start + 6) for start in range(0, outputs.shape[1], 6)):
        own = iter(outputs[:, columns])
        for part in input_parts:
            pairs = [(row, next(own)) for row in part]
            z = np.array([c[rows] @ w[row] for row, rows in pairs]) * signs[columns]
            loss += np.logaddexp(0, z).sum()
            gradients = -rate * signs[columns] / (1 + np.exp(-z)) / np.maximum(1, z / 8)
            for (row, rows), each in zip(pairs, gradients, strict=True):
                before = w[row].copy()
                for output, gradient in zip(rows, each, strict=True):
                    w[row] += gradient * c[output]
                    c[output] += gradient * before
    return loss


def in_bags(rows, bags, used, train):
    """Let `train` move the means of the bags, and give the change of each `used` one to its rows."""
    composed = np.array([weights @ rows[members] for members, weights in bags])
    moved = composed.copy()
    loss = train(moved)
    users = np.bincount(np.concatenate([bags[i][0] for i in set(used)]), minlength=len(rows))
    for i in set(used):
        members, weights = bags[i]
        np.add.at(rows, members, (moved[i] - composed[i]) * min(1, 2 / (weights @ users[members])))
    return loss


def sgns_loss(logits, n, k, exponent):
    noise = n.sum(0) ** exponent / (n.sum(0) ** exponent).sum()
    return (n * np.logaddexp(0, -logits) + k * np.outer(n.sum(1), noise) * np.logaddexp(0, logits)).sum()


def unit(rows):
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def pooled(vectors, weights, texts):
    rows = np.zeros((len(texts), vectors.dim))
    for row, text in zip(rows, texts, strict=True):
        if known := [vectors.index(token) for token in words(text) if token in vectors]:
            row[:] = (vectors.matrix[known] * weights[known, None]).mean(axis=0)
    return rows


def fnv(text):
    value = 2166136261
    for byte in text.encode():
        value = (value ^ (byte if byte < 128 else byte - 256)) * 16777619 % 2**32
    return value


def ngram_buckets(word, shortest=3, longest=6, buckets=2_000_000):
    marked = f"<{word}>"
    spans = [
        (i, i + n) for i in range(len(marked)) for n in range(shortest, longest + 1) if i + n <= len(marked)
    ]
    spans = [span for span in spans if span not in [(0, 1), (len(marked) - 1, len(marked))]]
    return [] if word == "</s>" else [fnv(marked[slice(*span)]) % buckets for span in spans]


def cbow_step(w, c, windows, centres, noise, rate):
    """Windows that move together. Updates w and c in place, and returns the loss."""
    means = np.array([w[window].mean(axis=0) for window in windows])
    moved, loss = means.copy(), 0
    for group, rows in enumerate([noise[:5], *(noise[i : i + 6] for i in range(5, len(noise), 6))]):
        own = (
            np.einsum("ij,ij->i", moved, c[centres])[:, None] * -1
            if group == 0
            else np.empty((len(moved), 0))
        )
        z = np.hstack([own, moved @ c[rows].T])
        loss += np.logaddexp(0, z).sum()
        gradients = -rate / (1 + np.exp(-z)) / np.maximum(1, z / 8)
        before, shared = moved.copy(), gradients[:, own.shape[1] :]
        moved += shared @ c[rows]
        for i, centre in enumerate(centres if group == 0 else ()):
            moved[i] -= gradients[i, 0] * c[centre]
            c[centre] -= gradients[i, 0] * before[i]
        np.add.at(c, rows, shared.T @ before)
    for window, change in zip(windows, moved - means, strict=True):
        np.add.at(w, window, change)
    return loss


def interleaved(count, size, lag):
    """Return the order of `count` steps in which each group of `size` takes them up to `lag` apart."""
    rest, order = np.arange(count), []
    while len(rest) >= size:
        taken = size * min(lag, len(rest) // size)
        order += rest[:taken].reshape(size, -1).T.ravel().tolist()
        rest = rest[taken:]
    return order + rest.tolist()


def split_mix(key, counter):
    z = (key + counter * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def inferred(ids, keep, paths, matrices, cumulative, options, key):
    """`paths` has the nodes and the codes of each word of the text."""

    def below(key, counter, limit):
        return (split_mix(key, counter) >> 32) * int(limit) >> 32

    (words, contexts, tree), dim, k = matrices, matrices[0].shape[1], options.negatives
    tag = np.array([(below(key, d, 1 << 24) / (1 << 24) - 0.5) / dim for d in range(dim)])
    for epoch, rate in enumerate(np.linspace(options.first_rate, options.last_rate, options.epochs)):
        own = split_mix(~key, epoch)
        kept = [place for place in range(len(ids)) if split_mix(own, place) % 2**31 <= keep[place]]
        for i, place in enumerate(kept):
            if i % 2 == 0:
                before = tag.copy()
            reach = (
                1 + below(own + 1, i, options.window)
                if options.shrinks and options.window
                else options.window
            )
            near = [words[ids[p]] for p in kept[max(0, i - reach) : i + reach + 1] if p != place]
            hidden = sum(near, before) / (1 if options.sums else 1 + len(near))
            noise = np.searchsorted(
                cumulative, [below(~own, i * k + j, cumulative[-1]) for j in range(k)], "right"
            )
            rows = np.vstack([contexts[[ids[place], *noise]][: (k + 1) * (k > 0)], tree[paths[place][0]]])
            signs = np.array([-1] * (k > 0) + [1] * k + [2 * code - 1 for code in paths[place][1]])
            z = rows @ hidden * signs
            change = (-rate * signs / (1 + np.exp(-z)) / np.maximum(1, z / 8)) @ rows
            tag += change / (1 + len(near) if options.sums else 1)
    return tag


def random_signs(token, dim):
    key = 0
    for byte in token.encode():
        key = split_mix(key, byte + 1)
    return [2 * (split_mix(key, d - d % 64) >> d % 64 & 1) - 1 for d in range(dim)]


def merged(row, copies):
    changes = np.reshape(copies, (-1, len(row))) - row
    total = changes.sum(axis=0)
    return row + total * min(1, (changes**2).sum() / max(1e-300, total @ total))


def next_nodes(weights, last, node, p, q):
    """node2vec's probabilities for the step from `node`, having come from `last`."""
    factors = [1 / p if x == last else 1 if weights[last, x] else 1 / q for x in range(len(weights))]
    return weights[node] * factors / (weights[node] @ factors)


def glove_step(word, context, log, weight, rate):
    """On rows of a bias, the sums of squared gradients of the vector and of the bias, and the vector."""
    w, c = word[3:].copy(), context[3:].copy()
    error = w @ c + word[0] + context[0] - log
    for row, other in ((word, c), (context, w)):
        gradient = weight * error * other
        row[1] += np.mean(gradient**2)
        row[2] += (weight * error) ** 2
        row[3:] -= rate * gradient / np.sqrt(row[1])
        row[0] -= rate * weight * error / np.sqrt(row[2])
    return weight * error**2 / 2


def quoted_cells(text):
    """The start, the opening quote and the closing quote of each quoted cell of a CSV file."""
    cells = re.finditer(r'(?:\A|(?<=[,\n])) *(")(?:[^"]|"")*+("|\Z)', text)
    return [[cell.start(), cell.start(1), cell.start(2)] for cell in cells]


def as_lines(texts):
    """A CR after a soft hyphen tells the tokenizer that a word was divided."""
    return "".join(re.sub("(\xad\r?)\n", "\\1\r", text).replace("\n", "\v") + "\n" for text in texts)


def ridge(features, targets, noise):
    weighted = features.T / noise
    return np.linalg.solve(weighted @ features + np.eye(features.shape[1]), weighted @ targets)


def contrastive_step(parameters, bags, views, groups, temperature):
    """The mean loss, and the gradient of the summed loss times the temperature, by finite differences."""

    def losses(rows):
        sums = views @ bags @ rows
        units = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        logits = units[: len(groups)] @ units[len(groups) :].T / temperature
        wanted = (groups[:, None] == groups) / (groups[:, None] == groups).sum(axis=1)
        both = sum(np.log(np.exp(logits).sum(axis=axis, keepdims=True)) - logits for axis in (0, 1))
        return both.diagonal().mean() / 2, (wanted * both).sum() * temperature

    gradient = np.zeros(parameters.shape)
    for place in np.ndindex(parameters.shape):
        nudge = np.zeros(parameters.shape)
        nudge[place] = 1e-6
        gradient[place] = (losses(parameters + nudge)[1] - losses(parameters - nudge)[1]) / 2e-6
    return losses(parameters)[0], gradient


def viewed(ids, bounds):
    start, stop, hole_start, hole_stop = bounds
    return [ids[place] for place in range(start, stop) if not hole_start <= place < hole_stop]


def token_key(token):
    """SplitMix64, chained over the bytes."""
    key = 0
    for byte in token:
        key = (key + (byte + 1) * 0x9E3779B97F4A7C15) % 2**64
        key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        key = (key ^ key >> 27) * 0x94D049BB133111EB % 2**64
        key ^= key >> 31
    return key


def bm25(query, texts):
    documents = [*map(words, texts)]
    lengths = np.array([*map(len, documents)])
    scores = np.zeros(len(texts))
    for token in words(query):
        counts = np.array([document.count(token) for document in documents])
        having = np.count_nonzero(counts)
        weight = np.log(1 + (len(texts) - having + 0.5) / (having + 0.5))
        scores += weight * counts / (counts + 1.5 * (0.25 + 0.75 * lengths / lengths.mean()))
    return scores


def groups(rows, threshold):
    found = []
    for row, vector in enumerate(rows):
        group = next((group for group in found if rows[group[0]] @ vector >= threshold), None)
        if group is None:
            found.append([row])
        else:
            group.append(row)
    return sorted((group for group in found if len(group) > 1), key=len, reverse=True)


def fused(vector, matrix, matches, weight):
    """Return each text's cosine with the query after feedback, plus its share of the best BM25."""
    of_keywords = weight * matches / matches.max()
    first = np.where(matches > 0, matrix @ vector + of_keywords, -np.inf)
    turned = vector + matrix[np.argsort(-first, kind="stable")[: min(3, (matches > 0).sum())]].sum(axis=0) / 3
    return matrix @ turned / np.linalg.norm(turned) + of_keywords


def term_key(word, is_exact):
    state = 0x243F6A8885A308D3
    for character in word:
        state = (state ^ ord(character)) * 0x5851F42D4C957F2D % 2**64
        state ^= state >> 32
    key = split_mix(state, is_exact) | 1 << 62
    return key - 2**64 * (key >= 2**63)
