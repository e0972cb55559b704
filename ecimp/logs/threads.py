"""Splits one table, whose rows point to their parents, into posts and responses."""

import numpy as np
import pandas as pd

from .columns import GAPS, NO_COUNTS
from .faults import refuse


def split(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table's posts, and its responses under the id at the root of their threads."""
    ids = rows["post_id"].astype(str)
    parents = rows["parent_id"].astype(str)
    # Reddit writes t3_ before a parent that is a post and t1_ before a comment, but not in `id`.
    if not ids.str.match("t[13]_").any():
        parents = parents.str.replace("^t[13]_", "", regex=True)

    is_post = (parents == ids) | parents.isin(GAPS)
    if not (ids == "0").any():  # then a parent of 0 stands for none
        is_post |= parents == "0"
    if is_post.all() and not rows.empty:
        raise ValueError(f"no row has a parent_id, so the log has no responses.{NO_COUNTS}")

    parents = parents.mask(is_post, ids)  # a post is its own parent
    root_of = _roots(ids, parents)
    response_ids = ids[~is_post]
    response_parents = parents[~is_post]
    roots = response_parents.map(root_of).fillna(response_parents)
    refuse(response_ids, roots.isin(response_ids), "is in a thread that goes round in a circle")
    users = rows["author_id"][~is_post]
    responses = pd.DataFrame({"post_id": roots.astype("category"), "user_id": users})
    return rows[is_post], responses


def _roots(ids: pd.Series, parents: pd.Series) -> pd.Series:
    """For each id, the one at the root of its thread, which may be an id that no row has."""
    links = pd.DataFrame({"id": ids, "parent": parents})
    links = links[ids != ""].drop_duplicates()
    refuse(ids[links.index], links["id"].duplicated(), "has two parents")
    parent_of = links.set_index("id")["parent"]

    # Each row's ancestor, as a position. A row whose parent is unknown tops its thread.
    ancestor = parent_of.index.get_indexer(parent_of)
    ancestor = np.where(ancestor < 0, np.arange(len(ancestor)), ancestor)
    for _ in range(len(ancestor).bit_length()):  # each pass doubles the steps towards the top
        ancestor = ancestor[ancestor]
    return parent_of.iloc[ancestor].set_axis(parent_of.index)
