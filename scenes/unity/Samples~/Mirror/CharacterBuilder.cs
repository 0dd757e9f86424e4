using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using UnityEngine;

namespace Mien.Samples
{
    /// <summary>
    /// Builds bones and skinned meshes from the Character.bytes that `mien export unity` writes,
    /// since Unity cannot import glTF by itself. The file is already in Unity's axes.
    /// </summary>
    public sealed class CharacterBuilder : MonoBehaviour
    {
        public TextAsset file;
        public Shader shader;

        void Awake()
        {
            if (!file)
            {
                Debug.LogError("Mien: this copy of the sample has no character. Get one from: mien export unity FOLDER", this);
                return;
            }
            using (var reader = new BinaryReader(new MemoryStream(file.bytes)))
            {
                var bones = new List<Transform> { transform };
                for (int count = reader.ReadInt32(); count > 0; count--)
                    bones.Add(Child(reader.ReadString(), bones[reader.ReadInt32()], Point(reader)));
                Many(reader, () => Part(reader, bones));
            }
        }

        SkinnedMeshRenderer Part(BinaryReader reader, List<Transform> bones)
        {
            Transform part = Child(reader.ReadString(), transform, Vector3.zero);
            var mesh = new Mesh { name = part.name };
            mesh.vertices = Many(reader, () => Point(reader));
            mesh.normals = Many(reader, () => Point(reader));
            mesh.colors = Many(reader, () => new Color(reader.ReadSingle(), reader.ReadSingle(), reader.ReadSingle()));
            mesh.uv = Many(reader, () => new Vector2(reader.ReadSingle(), reader.ReadSingle()));
            mesh.boneWeights = Many(reader, () => Weights(reader));
            mesh.triangles = Many(reader, reader.ReadInt32);
            Transform[] own = Many(reader, () => bones[reader.ReadInt32()]);
            mesh.bindposes = Many(reader, () => Matrix(reader));
            for (int shapes = reader.ReadInt32(); shapes > 0; shapes--) AddShape(reader, mesh);

            var skinned = part.gameObject.AddComponent<SkinnedMeshRenderer>();
            skinned.sharedMesh = mesh;
            skinned.bones = own;
            // The bounds then follow the head and the hands.
            skinned.updateWhenOffscreen = true;
            skinned.sharedMaterial = Surface(reader);
            return skinned;
        }

        static void AddShape(BinaryReader reader, Mesh mesh)
        {
            string shape = reader.ReadString();
            Vector3[] moves = new Vector3[mesh.vertexCount], turns = new Vector3[mesh.vertexCount];
            foreach (int vertex in Many(reader, reader.ReadInt32))
            {
                moves[vertex] = Point(reader);
                turns[vertex] = Point(reader);
            }
            mesh.AddBlendShapeFrame(shape, 100, moves, turns, null);
        }

        Material Surface(BinaryReader reader)
        {
            var material = new Material(shader);
            material.SetFloat("_Roughness", reader.ReadSingle());
            byte[] png = reader.ReadBytes(reader.ReadInt32());
            if (png.Length > 0)
            {
                var texture = new Texture2D(2, 2);
                texture.LoadImage(png);
                material.mainTexture = texture;
            }
            return material;
        }

        static Transform Child(string label, Transform parent, Vector3 position)
        {
            Transform child = new GameObject(label).transform;
            child.SetParent(parent, false);
            child.localPosition = position;
            return child;
        }

        static BoneWeight Weights(BinaryReader reader) => new BoneWeight
        {
            boneIndex0 = reader.ReadInt32(), weight0 = reader.ReadSingle(),
            boneIndex1 = reader.ReadInt32(), weight1 = reader.ReadSingle(),
            boneIndex2 = reader.ReadInt32(), weight2 = reader.ReadSingle(),
            boneIndex3 = reader.ReadInt32(), weight3 = reader.ReadSingle(),
        };

        static Matrix4x4 Matrix(BinaryReader reader)
        {
            var matrix = new Matrix4x4();
            for (int row = 0; row < 4; row++)
                for (int column = 0; column < 4; column++) matrix[row, column] = reader.ReadSingle();
            return matrix;
        }

        static Vector3 Point(BinaryReader reader) => new Vector3(reader.ReadSingle(), reader.ReadSingle(), reader.ReadSingle());

        static T[] Many<T>(BinaryReader reader, Func<T> read) =>
            Enumerable.Range(0, reader.ReadInt32()).Select(index => read()).ToArray();
    }
}
