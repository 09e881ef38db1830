// Adds `term` to a long sum, after Kahan. `lost` holds what rounding has kept out of the sum, and
// goes in with the next term. So the error does not grow with the number of terms.
LANE_FUNCTION void LANE(add_carefully)(LANE_REAL *sum, LANE_REAL *lost, LANE_REAL term) {
    const LANE_REAL due = term + *lost, next = *sum + due, error = due - (next - *sum);
    const LANE_REAL zero = LANE(splat)(0);
    *lost = LANE(select)(LANE(eq)(error * zero, zero), error, zero); // nothing, if not finite
    *sum = next;
}
