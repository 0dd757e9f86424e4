// A stand-in for the part of Unity that the package uses, so that its components can be compiled
// and run under Mono. The signatures and conventions are those of Unity's scripting reference.
using System;
using System.Collections.Generic;
using System.Linq;
using N = System.Numerics;

namespace UnityEngine
{
    public class AddComponentMenu : Attribute { public AddComponentMenu(string menuName) { } }
    public class DefaultExecutionOrder : Attribute { public int order; public DefaultExecutionOrder(int order) { this.order = order; } }
    public class HeaderAttribute : Attribute { public HeaderAttribute(string header) { } }
    public class RangeAttribute : Attribute { public RangeAttribute(float min, float max) { } }
    public class RequireComponent : Attribute { public RequireComponent(Type requiredComponent) { } }
    public class TooltipAttribute : Attribute { public TooltipAttribute(string tooltip) { } }

    public static class Application { public static bool runInBackground; }
    public static class Time { public static double unscaledTimeAsDouble; public static float unscaledDeltaTime; }
    public struct Rect { public Rect(float x, float y, float width, float height) { } }
    public static class GUI { internal static string Shown; public static void Label(Rect position, string text) => Shown = text; }

    public static class Debug
    {
        internal static readonly List<string> Logged = new List<string>();
        public static void LogError(object message, Object context) => Logged.Add(message.ToString());
        public static void LogWarning(object message, Object context) => Logged.Add(message.ToString());
    }

    public static class Mathf
    {
        public static float Exp(float power) => (float)Math.Exp(power);
        public static float Lerp(float a, float b, float t) => a + (b - a) * Math.Clamp(t, 0, 1);
    }

    public struct Color { public float r, g, b; public Color(float r, float g, float b) { this.r = r; this.g = g; this.b = b; } }
    public struct Vector2 { public float x, y; public Vector2(float x, float y) { this.x = x; this.y = y; } }
    public struct BoneWeight { public int boneIndex0, boneIndex1, boneIndex2, boneIndex3; public float weight0, weight1, weight2, weight3; }

    public struct Vector3
    {
        internal N.Vector3 V;
        public Vector3(float x, float y, float z) => V = new N.Vector3(x, y, z);
        public static Vector3 zero => new Vector3();
        public static Vector3 forward => new Vector3(0, 0, 1);
        public static Vector3 operator -(Vector3 a, Vector3 b) => new Vector3 { V = a.V - b.V };
        public static Vector3 Lerp(Vector3 a, Vector3 b, float t) => new Vector3 { V = N.Vector3.Lerp(a.V, b.V, t) };
        public static Vector3 operator *(Vector3 a, float d) => new Vector3 { V = a.V * d };
    }

    public struct Quaternion
    {
        internal N.Quaternion Q;
        public Quaternion(float x, float y, float z, float w) => Q = new N.Quaternion(x, y, z, w);
        public static Quaternion identity => new Quaternion { Q = N.Quaternion.Identity };
        public static Quaternion Inverse(Quaternion rotation) => new Quaternion { Q = N.Quaternion.Inverse(rotation.Q) };
        public static Quaternion operator *(Quaternion lhs, Quaternion rhs) => new Quaternion { Q = lhs.Q * rhs.Q };
        public static Vector3 operator *(Quaternion rotation, Vector3 point) => new Vector3 { V = N.Vector3.Transform(point.V, rotation.Q) };
        public static Quaternion Slerp(Quaternion a, Quaternion b, float t) => new Quaternion { Q = N.Quaternion.Normalize(N.Quaternion.Slerp(a.Q, b.Q, t)) };

        // Z goes to forward, and X to the cross product of upwards and forward.
        public static Quaternion LookRotation(Vector3 forward, Vector3 upwards)
        {
            N.Vector3 z = N.Vector3.Normalize(forward.V), x = N.Vector3.Normalize(N.Vector3.Cross(upwards.V, z)), y = N.Vector3.Cross(z, x);
            var rows = new N.Matrix4x4(x.X, x.Y, x.Z, 0, y.X, y.Y, y.Z, 0, z.X, z.Y, z.Z, 0, 0, 0, 0, 1);
            return new Quaternion { Q = N.Quaternion.CreateFromRotationMatrix(rows) };
        }

        // About Z, then X, then Y.
        public static Quaternion Euler(Vector3 euler)
        {
            N.Vector3 radians = euler.V * (float)(Math.PI / 180);
            return new Quaternion { Q = N.Quaternion.CreateFromYawPitchRoll(radians.Y, radians.X, radians.Z) };
        }
    }

    public struct Matrix4x4
    {
        // .NET's matrices act on rows, and Unity's on columns.
        internal N.Matrix4x4 M;
        public float this[int row, int column]
        {
            set
            {
                object boxed = M;
                typeof(N.Matrix4x4).GetField($"M{column + 1}{row + 1}").SetValue(boxed, value);
                M = (N.Matrix4x4)boxed;
            }
        }
        public static Matrix4x4 operator *(Matrix4x4 lhs, Matrix4x4 rhs) => new Matrix4x4 { M = rhs.M * lhs.M };
    }

    public class Object
    {
        public virtual string name { get; set; }
        public static implicit operator bool(Object exists) => exists != null;
    }

    public class GameObject : Object
    {
        internal readonly List<Component> Components = new List<Component>();
        public GameObject(string name) { this.name = name; AddComponent<Transform>(); }
        public Transform transform => (Transform)Components[0];
        public T AddComponent<T>() where T : Component => (T)AddComponent(typeof(T));

        public Component AddComponent(Type componentType)
        {
            var component = (Component)Activator.CreateInstance(componentType);
            component.gameObject = this;
            Components.Add(component);
            return component;
        }
    }

    public class Component : Object
    {
        public GameObject gameObject { get; internal set; }
        public override string name => gameObject.name;
        public Transform transform => gameObject.transform;
        public T GetComponent<T>() => gameObject.Components.OfType<T>().FirstOrDefault();
        public T[] GetComponentsInChildren<T>(bool includeInactive) => gameObject.Components.OfType<T>()
            .Concat(transform.Children.SelectMany(child => child.GetComponentsInChildren<T>(includeInactive))).ToArray();
    }

    public class Transform : Component
    {
        internal readonly List<Transform> Children = new List<Transform>();
        public Vector3 localPosition { get; set; }
        public Quaternion localRotation { get; set; } = Quaternion.identity;
        public Transform parent { get; private set; }
        public Vector3 position => new Vector3 { V = localToWorldMatrix.M.Translation };
        public Quaternion rotation => parent ? parent.rotation * localRotation : localRotation;
        public void SetParent(Transform parent, bool worldPositionStays) => (this.parent = parent).Children.Add(this);

        public Matrix4x4 localToWorldMatrix
        {
            get
            {
                var local = new Matrix4x4 { M = N.Matrix4x4.CreateFromQuaternion(localRotation.Q) * N.Matrix4x4.CreateTranslation(localPosition.V) };
                return parent ? parent.localToWorldMatrix * local : local;
            }
        }

        public Matrix4x4 worldToLocalMatrix
        {
            get
            {
                N.Matrix4x4.Invert(localToWorldMatrix.M, out N.Matrix4x4 inverse);
                return new Matrix4x4 { M = inverse };
            }
        }
    }

    public enum HumanBodyBones
    {
        LeftShoulder, LeftHand, RightShoulder, RightHand,
        LeftThumbProximal, RightThumbProximal, LeftThumbIntermediate, RightThumbIntermediate, LeftThumbDistal, RightThumbDistal,
        LeftIndexProximal, RightIndexProximal, LeftIndexIntermediate, RightIndexIntermediate, LeftIndexDistal, RightIndexDistal,
        LeftMiddleProximal, RightMiddleProximal, LeftMiddleIntermediate, RightMiddleIntermediate, LeftMiddleDistal, RightMiddleDistal,
        LeftRingProximal, RightRingProximal, LeftRingIntermediate, RightRingIntermediate, LeftRingDistal, RightRingDistal,
        LeftLittleProximal, RightLittleProximal, LeftLittleIntermediate, RightLittleIntermediate, LeftLittleDistal, RightLittleDistal,
    }

    public class Animator : Component
    {
        internal readonly Dictionary<string, Transform> Bones = new Dictionary<string, Transform>();
        public bool isHuman => true;
        public Transform GetBoneTransform(HumanBodyBones humanBoneId) => Bones.GetValueOrDefault(humanBoneId.ToString());
    }

    public class Camera : Component { public static Camera main { get; } = new Camera(); public float fieldOfView { get; set; } = 20; }
    public class MonoBehaviour : Component { }
    public class Shader : Object { }
    public class TextAsset : Object { public byte[] bytes { get; internal set; } }
    public class Texture : Object { internal byte[] Png; }
    public class Texture2D : Texture { public Texture2D(int width, int height) { } }
    public static class ImageConversion { public static bool LoadImage(this Texture2D tex, byte[] data) => (tex.Png = data) != null; }
    public class Renderer : Component { public Material sharedMaterial; }

    public class Material : Object
    {
        public Texture mainTexture;
        public Material(Shader shader) { }
        public void SetFloat(string name, float value) { }
    }

    public class Mesh : Object
    {
        internal readonly List<(string Name, float Full, Vector3[] Moves)> Shapes = new List<(string, float, Vector3[])>();
        public Vector3[] vertices, normals;
        public Color[] colors;
        public Vector2[] uv;
        public BoneWeight[] boneWeights;
        public int[] triangles;
        public Matrix4x4[] bindposes;
        public int vertexCount => vertices.Length;
        public int blendShapeCount => Shapes.Count;
        public string GetBlendShapeName(int shapeIndex) => Shapes[shapeIndex].Name;
        public int GetBlendShapeFrameCount(int shapeIndex) => 1;
        public float GetBlendShapeFrameWeight(int shapeIndex, int frameIndex) => Shapes[shapeIndex].Full;
        public void AddBlendShapeFrame(string shapeName, float frameWeight, Vector3[] deltaVertices, Vector3[] deltaNormals, Vector3[] deltaTangents) =>
            Shapes.Add((shapeName, frameWeight, deltaVertices));
    }

    public class SkinnedMeshRenderer : Renderer
    {
        readonly Dictionary<int, float> weights = new Dictionary<int, float>();
        public Mesh sharedMesh;
        public Transform[] bones;
        public bool updateWhenOffscreen;
        public void SetBlendShapeWeight(int index, float value) => weights[index] = value;
        internal float Share(int index) => weights.GetValueOrDefault(index) / sharedMesh.Shapes[index].Full;

        internal IEnumerable<N.Vector3> Placed()
        {
            N.Matrix4x4[] skinning = bones.Select((bone, n) => (bone.localToWorldMatrix * sharedMesh.bindposes[n]).M).ToArray();
            return Enumerable.Range(0, sharedMesh.vertexCount).Select(vertex => Placed(vertex, skinning));
        }

        N.Vector3 Placed(int vertex, N.Matrix4x4[] skinning)
        {
            N.Vector3 point = sharedMesh.vertices[vertex].V;
            for (int shape = 0; shape < sharedMesh.blendShapeCount; shape++) point += Share(shape) * sharedMesh.Shapes[shape].Moves[vertex].V;
            Func<int, N.Vector3> by = bone => N.Vector3.Transform(point, skinning[bone]);
            BoneWeight pull = sharedMesh.boneWeights[vertex];
            return pull.weight0 * by(pull.boneIndex0) + pull.weight1 * by(pull.boneIndex1) + pull.weight2 * by(pull.boneIndex2) + pull.weight3 * by(pull.boneIndex3);
        }
    }
}

namespace UnityEngine.Events
{
    public class UnityEvent { Action calls; public void AddListener(Action call) => calls += call; public void Invoke() => calls?.Invoke(); }
    public class UnityEvent<A> { Action<A> calls; public void AddListener(Action<A> call) => calls += call; public void Invoke(A a) => calls?.Invoke(a); }
    public class UnityEvent<A, B> { Action<A, B> calls; public void AddListener(Action<A, B> call) => calls += call; public void Invoke(A a, B b) => calls?.Invoke(a, b); }
    public class UnityEvent<A, B, C> { Action<A, B, C> calls; public void AddListener(Action<A, B, C> call) => calls += call; public void Invoke(A a, B b, C c) => calls?.Invoke(a, b, c); }
    public class UnityEvent<A, B, C, D> { Action<A, B, C, D> calls; public void AddListener(Action<A, B, C, D> call) => calls += call; public void Invoke(A a, B b, C c, D d) => calls?.Invoke(a, b, c, d); }
}
