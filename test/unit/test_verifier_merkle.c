/* Inclusion proofs in RFC 9162 trees, in which document n is 32 bytes of the value n. */
#include "test/unit/run_tests.h"

#include "verifier/format/merkle.h"

#include <string.h>

enum {
    MOST_DOCUMENTS = 17
};

static struct digest document(size_t number)
{
    struct digest digest;

    memset(&digest, (int)number, sizeof digest);
    return digest;
}

/* Builds the tree level by level, a last odd node going up as it is. Gives its root, and the path
 * of one document. */
static struct digest build(size_t size, size_t index, struct merkle_step *path, size_t *steps)
{
    struct digest nodes[MOST_DOCUMENTS] = {0};

    for (size_t i = 0; i < size; i++) {
        struct digest leaf = document(i);
        nodes[i] = merkle_leaf(leaf.bytes, sizeof leaf.bytes);
    }
    for (*steps = 0; size > 1; size = (size + 1) / 2, index /= 2) {
        if ((index ^ 1) < size)
            path[(*steps)++] = (struct merkle_step){index % 2 == 1, nodes[index ^ 1]};
        for (size_t i = 0; i < size; i += 2)
            nodes[i / 2] = i + 1 < size ? merkle_node(&nodes[i], &nodes[i + 1]) : nodes[i];
    }
    return nodes[0];
}

static bool leads_to(const struct digest *root, size_t number, const struct merkle_step *path,
                     size_t steps)
{
    struct digest start = document(number);
    struct digest end = merkle_follow(&start, path, steps);

    return digest_equal(root, &end);
}

/* The value comes from the RFC's recursive definition, worked with Python's hashlib. */
START_TEST(the_root_of_seven_documents)
{
    struct merkle_step path[MERKLE_MAX_STEPS];
    size_t steps;
    char text[DIGEST_TEXT_SIZE];
    struct digest root = build(7, 0, path, &steps);

    ck_assert_str_eq(digest_format(&root, text),
                     "sha256:7318881c41fce3c1de3640df8e8c110c93f43f686b74204a9d1ad5b8c71c2047");
}
END_TEST

START_TEST(only_the_true_path_leads_to_the_root)
{
    const size_t size = (size_t)_i + 1;
    struct merkle_step path[MERKLE_MAX_STEPS];
    size_t steps;

    for (size_t index = 0; index < size; index++) {
        struct digest root = build(size, index, path, &steps);

        ck_assert(leads_to(&root, index, path, steps));
        ck_assert(!leads_to(&root, index + 1, path, steps));
        for (size_t i = 0; i < steps; i++) {
            const struct merkle_step step = path[i];

            ck_assert(!leads_to(&root, index, path, i));
            path[i].left = !step.left;
            ck_assert(!leads_to(&root, index, path, steps));
            path[i] = step;
            path[i].sibling.bytes[DIGEST_BYTES - 1] ^= 1;
            ck_assert(!leads_to(&root, index, path, steps));
            path[i] = step;
        }
    }
}
END_TEST

int main(void)
{
    return RUN_TESTS(ONCE(the_root_of_seven_documents),
                     {only_the_true_path_leads_to_the_root, MOST_DOCUMENTS});
}
