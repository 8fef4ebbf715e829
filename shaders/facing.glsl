// Which side of the surface a fragment shows.

precision highp float;

#ifdef BIAS_BACK_FACES
uniform vec3 u_depth; // As in screen.vert.
#endif

// Snapping corners to the pixel grid can turn a sliver over, or let the far side of a silhouette win the depth test,
// which leaves a lone dark pixel. The bias pushes back faces away by more than such errors, as a polygon offset would.
// It costs the early depth test, and cull.simd.c must allow for the most that it can be.
bool shows_front()
{
#ifdef BIAS_BACK_FACES
    float share = min(1.5e-4 + fwidth(gl_FragCoord.w) / gl_FragCoord.w * (1.0 / 64.0), 1e-3);
    gl_FragDepth = gl_FrontFacing ? gl_FragCoord.z : mix(gl_FragCoord.z, u_depth.z, share);
#endif
    return gl_FrontFacing;
}
